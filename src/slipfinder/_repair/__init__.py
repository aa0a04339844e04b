"""Improve an answer by redoing steps. No policy sees a label or a rule."""
