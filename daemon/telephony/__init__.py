"""Call legs: one interface, with SIP and WebRTC engines behind it."""
