"""The commands. Each has a file with its options, its Python function and its flags."""
