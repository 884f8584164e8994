"""Streaming transcription, and the worker processes that run the speech models."""
