"""Verifying a saved result by recomputing each claim from its evidence, without any command."""
