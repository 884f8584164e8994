"""Fetches, loads and runs each model: speech recognition and synthesis, VAD, text and LLM."""
