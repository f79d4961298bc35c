"""Measure whether a coding-agent skill works every time, whether it helps, and why not."""
