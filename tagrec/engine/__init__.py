"""Applies events to the state and answers queries from it."""

from tagrec.engine.engine import Engine, Scored, now

__all__ = ["Engine", "Scored", "now"]
