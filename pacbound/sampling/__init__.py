"""Which triples a draw asks for next, and what they would gain. No guarantee is made here."""
