"""Benchmarks of `sequela serve`."""
