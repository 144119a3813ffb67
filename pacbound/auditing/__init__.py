"""Judging a model from its scores and labels: audits, comparisons and labelling."""
