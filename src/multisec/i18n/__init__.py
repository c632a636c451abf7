"""The text of messages and faults, in one catalog for each language."""
