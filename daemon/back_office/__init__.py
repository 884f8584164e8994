"""The work behind a call: look-ups and bookings for the dialogue, and follow-up afterwards."""
