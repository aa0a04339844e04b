"""Models, local and served, with their cache, their meter and the driver of programs."""
