"""Carries a clinic's edits from the files that were once shipped to those that are shipped now."""
