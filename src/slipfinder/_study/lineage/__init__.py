"""Keys, records and copies: what made each result, and whether it still holds."""
