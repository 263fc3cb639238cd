"""Which parts of an input move a prediction."""
