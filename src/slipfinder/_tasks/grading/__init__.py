"""Whether a solution ends in the right answer."""
