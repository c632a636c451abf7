"""Measures the handgun detector, through the code that `scan` runs."""
