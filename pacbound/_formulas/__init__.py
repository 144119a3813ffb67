"""The theorems, written once in SymPy, and their values."""
