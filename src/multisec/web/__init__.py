"""The panel and its API, and the command line's way in to them."""
