"""A user's file → a checked Case."""
