"""Scripts that measure the figures in docs/results.md. Run them as `python -m benchmarks.NAME`."""
