"""Inspect imports this through the entry point, which registers our extensions."""

import inspect_coco.sandboxes.bwrap.provider  # noqa: F401

import inspect_coco.sandboxes.docker.provider  # noqa: F401
