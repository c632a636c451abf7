"""Handguns, knives and people: where to look, a quick detector, a careful verifier, and tracks over frames."""
