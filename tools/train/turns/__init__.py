"""Trains the turn encoder."""
