"""Phrase lists, and notes on the data that each model learns from."""
