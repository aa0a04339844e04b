"""Explain, mend and tidy the results of a study."""
