"""Cutting text into steps."""
