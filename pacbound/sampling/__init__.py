"""Choose the triples that a draw asks for next, and forecast what their labels would gain.

No guarantee is computed in this package.
"""
