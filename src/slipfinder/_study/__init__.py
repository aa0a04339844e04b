"""A study: its params, its plan, its stages, their lineage, and its upkeep."""
