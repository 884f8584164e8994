"""The database of calls and alerts."""
