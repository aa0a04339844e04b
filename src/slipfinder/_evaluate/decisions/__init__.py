"""From many verdicts to a decision: what makes runs fail, and whether a change helped."""
