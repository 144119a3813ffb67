"""The parts that all commands share on the command line: flags, input files and output."""
