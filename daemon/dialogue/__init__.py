"""The assistant's side of the conversation, for callers whom triage lets pass. No I/O."""
