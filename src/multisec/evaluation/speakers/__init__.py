"""Evaluates the speaker-verification model."""
