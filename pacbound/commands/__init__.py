"""A file for each command, with its options, its Python function and its flags."""
