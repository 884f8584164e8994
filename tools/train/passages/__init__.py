"""Trains the encoder that matches questions to a clinic's pages."""
