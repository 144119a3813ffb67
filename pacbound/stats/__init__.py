"""Confidence limits, tests and sample-size planning, as pure functions of numbers."""
