"""Trains the Whisper adapters in models/adapters. See docs/development.md."""
