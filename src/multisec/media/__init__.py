"""Timestamps, buffers and encoding for video and audio."""
