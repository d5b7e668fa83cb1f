"""The released import path of this name."""

from .analysis.discovery import Group

__all__ = ["Group"]
