"""From many runs to a decision: what makes them fail, and whether a change helped."""
