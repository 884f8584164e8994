"""`clinicline demo`: a real daemon for a fictional clinic, with simulated calls."""
