"""Training to a flash budget."""
