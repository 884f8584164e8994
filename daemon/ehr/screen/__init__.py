"""Writes to the chart by driving the EHR's web pages in a browser."""
