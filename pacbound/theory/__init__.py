"""The paper's theorems as SymPy formulas, and their evaluation on statistics and on networks."""
