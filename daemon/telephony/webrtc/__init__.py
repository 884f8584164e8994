"""Calls from the console's browser phone."""
