"""Problems, their rules, and the text that a model sees of them."""
