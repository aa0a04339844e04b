"""Backends that give next-token distributions."""
