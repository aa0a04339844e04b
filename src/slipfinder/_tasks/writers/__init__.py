"""Who goes on with a trace."""
