"""Signal processing on arrays of telephone audio, with no I/O and no knowledge of calls."""
