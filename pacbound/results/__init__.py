"""What the commands return: a `Result`, a `Run`, or the table of a model's bounds."""
