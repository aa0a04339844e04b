"""From free text with token probabilities to steps with confidences."""
