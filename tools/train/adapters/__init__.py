"""Trains the Whisper adapters in models/adapters. It runs from a checkout, and needs a GPU."""
