"""Designs: how the checked triples were chosen, and the tasks that follow."""
