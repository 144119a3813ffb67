"""The basics that all other packages use: graphs, options, errors and atomic file writes."""
