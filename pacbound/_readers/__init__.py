"""From files, folders, names and tables in memory to a graph."""
