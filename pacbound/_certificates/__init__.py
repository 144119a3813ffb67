"""Limits on the unseen error, as pure functions of numbers and arrays."""
