"""Delivers alerts by webhook and by phone, even with the database down or the disk full."""
