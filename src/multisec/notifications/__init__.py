"""Decides who is sent what, keeps each message until it is delivered, and delivers it."""
