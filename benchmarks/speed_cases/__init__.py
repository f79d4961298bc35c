"""The rows of benchmarks/speed.py."""
