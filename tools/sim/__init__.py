"""Simulated phones, callers and offices, for the demo, `doctor`, the gate and the tests."""
