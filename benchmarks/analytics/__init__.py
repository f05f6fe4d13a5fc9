"""Times the analytics functions beside ehrapy: `python -m benchmarks.analytics`."""
