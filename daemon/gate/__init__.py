"""The release gate: tests edited rules and phrases on simulated calls before callers hear them."""
