"""A real Asterisk, set up as its guide says, for `make bench-pbx` and `make test-pbx`."""
