"""The jobs that users run: train, certify, audit, stress and sweep."""
