"""Trains and scores the triage classifier."""
