"""Measures the voice commands."""
