"""Decides what is done about a triage finding, and gets the caller to a person."""
