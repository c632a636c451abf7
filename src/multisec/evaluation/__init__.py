"""`multisec eval`. It needs the `train` extra."""
