"""Generates the settings and command references in docs/reference/. Run it with `make docs`."""
