"""Typed values, read from a caller's words."""
