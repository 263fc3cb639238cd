"""Stethoscope recordings: from a file to one segment a window."""
