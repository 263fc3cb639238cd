"""Pictures: from a file to one segment."""
