"""Who may do what: the password, PINs and keys, and the limits on guessing."""
