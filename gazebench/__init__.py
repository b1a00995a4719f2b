"""Gaze recordings to events, tokens and transfer measures."""
