"""Machine-checked lemmas, results from the literature, and counterexamples."""
