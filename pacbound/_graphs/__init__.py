"""The graph, its splits and its false triples."""
