"""The built-in checks. Each module holds one, as the class of its own name."""
