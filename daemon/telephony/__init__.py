"""Call legs: one interface, and the SIP engine behind it."""
