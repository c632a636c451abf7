"""The spoken words that commands are made of: an always-on spotter, then a verifier on what it proposes."""
