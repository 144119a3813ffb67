"""A file per command, and the result that certify and audit share."""
