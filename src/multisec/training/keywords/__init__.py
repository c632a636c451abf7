"""The separable CNN that hears the command words."""
