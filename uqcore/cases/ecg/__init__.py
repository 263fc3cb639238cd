"""Whole ECG recordings: from a file to one segment a heartbeat."""
