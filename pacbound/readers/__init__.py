"""Read triples from files and from other libraries' objects."""
