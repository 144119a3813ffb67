"""Checking a saved result: each stored claim against its evidence, without any command."""
