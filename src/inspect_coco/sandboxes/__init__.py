"""Sandboxes: our two Inspect providers, and the choice between them and others."""
