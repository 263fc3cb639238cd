"""The public data sets: where they are published, and how each original layout becomes a manifest.

Each set has a row in `catalogue`, and a module of its name whose `rows(source)` reads its layout.
"""
