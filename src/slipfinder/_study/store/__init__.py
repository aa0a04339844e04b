"""Results with their records: their keys, their formats, and whether they are current."""
