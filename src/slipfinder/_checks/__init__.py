"""More evidence about a step than its confidence. No check sees a label or a rule."""
