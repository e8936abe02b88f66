"""Invented but believable posts, for the demo, tests and load. They say nothing about accuracy."""

from tagrec.generator.stream import generate_posts

__all__ = ["generate_posts"]
