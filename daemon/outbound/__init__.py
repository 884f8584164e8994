"""Calls to other offices: phone trees, hold, and the conversation with their staff."""
