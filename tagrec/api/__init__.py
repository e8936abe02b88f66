"""The HTTP interface."""

from tagrec.api.app import create_app, create_health_app

__all__ = ["create_app", "create_health_app"]
