"""Writes the docs' tables and plots from docs/results.jsonl. Run it as `python -m tools.manual`."""
