"""Sweeps under the paper's protocol: their grid, their table, verdicts and trend plots."""
