"""The scene that `multisec demo` plays. `scripts/make_demo.py` makes it."""
