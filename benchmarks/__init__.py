"""Measurements of speed, memory and tightness. Run each as python -m benchmarks.NAME."""
