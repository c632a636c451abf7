"""Audio inference."""
