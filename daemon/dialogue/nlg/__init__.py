"""Natural language generation: stored values as speech, and summaries for staff."""
