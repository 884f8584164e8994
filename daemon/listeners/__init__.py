"""Risk detectors that read a call's transcript and raise flags for a nurse."""
