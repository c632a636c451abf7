"""Runs a site: its sources, its alarm engine and its outputs."""
