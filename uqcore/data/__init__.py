"""Manifests, splits by group, and the public data sets."""
