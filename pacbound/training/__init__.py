"""Turning a trained or imported network into a certificate or a run."""
