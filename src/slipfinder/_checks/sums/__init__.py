"""Reading the equalities in a text, and working them out exactly."""
