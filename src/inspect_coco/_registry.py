"""Inspect imports this through the entry point, which registers our extensions."""
