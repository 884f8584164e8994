"""`clinicline upgrade`: works out what a config folder and its versions need, and then does it."""
