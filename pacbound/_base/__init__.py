"""What every other part may use: errors, records, limits, safe writing and the network loader."""
