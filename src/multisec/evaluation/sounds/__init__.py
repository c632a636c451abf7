"""Measures the sound classifier."""
