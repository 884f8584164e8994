"""The test phone, simulated callers and offices, and a scratch daemon for them to talk to."""
