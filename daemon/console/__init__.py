"""The web console for staff, and its JSON API."""
