"""Scripts that measure the figures in the manual. Run them as `python -m benchmarks.NAME`."""
