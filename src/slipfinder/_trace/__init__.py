"""`Trace`, the one record in the middle, with its tokens and values."""
