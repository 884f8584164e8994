"""Sees that each alert reaches somebody, with no need of the database or of free disk."""
