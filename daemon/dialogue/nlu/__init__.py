"""Natural language understanding: intents and values from a caller's words."""
