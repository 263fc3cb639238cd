"""A predictions table → numbers."""
