"""Redo a chain from a suspect step. No policy sees a label or a rule."""
