"""What a user chooses: the model, and each command's options."""
