"""Problems, questions and grading."""
