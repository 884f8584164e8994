"""Scenarios that are built at each run, from the clinic's own providers, flows and facts."""
