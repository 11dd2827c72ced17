"""The speed suite: ``python -m benchmarks.speed [PART]...``. Peak memory is read from Linux."""
