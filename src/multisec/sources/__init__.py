"""Yield timestamped frames and sound. They know nothing of models."""
