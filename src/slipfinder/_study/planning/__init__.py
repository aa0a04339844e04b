"""From params to jobs."""
