"""Files of questions, as users bring them."""
