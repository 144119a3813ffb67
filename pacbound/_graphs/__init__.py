"""Reading, generating and splitting knowledge graphs."""
