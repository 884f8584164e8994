"""What the agent says to a caller whom triage lets pass."""
