"""What stages store, and how later ones open it."""
