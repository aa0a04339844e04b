"""Generated word problems, whose first error is known by rule."""
