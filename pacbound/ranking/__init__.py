"""Judging a link predictor from its ranks: limits on its metrics, and comparisons."""
