"""Reads and checks the config folder, and makes the snapshot that each call holds."""
