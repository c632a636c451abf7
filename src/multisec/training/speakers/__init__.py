"""Trains the speaker-verification model."""
