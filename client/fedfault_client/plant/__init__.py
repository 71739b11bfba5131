"""A plant folder: its settings, its list of recordings and their checks."""
