"""The released import path of these names."""

from .analysis.insight import ClassSummary, Voter

__all__ = ["ClassSummary", "Voter"]
