"""Scorers: what a model says of some triples. A file per kind of model."""
