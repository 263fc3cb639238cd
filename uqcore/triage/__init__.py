"""Probabilities → accept, refer or reject. Everything here reads the predictions table, and needs no torch."""
