"""Decides from a caller's words alone whether this is an emergency."""
