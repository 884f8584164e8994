"""Simulated offices for outbound calls to ring: phone trees, hold music and staff.

They are used to score the assistant, so they share none of its code for understanding speech.
"""
