"""Inspect imports this through the entry point, which registers our extensions."""

import inspect_coco.runner.api
import inspect_coco.sandboxes.bwrap.provider
import inspect_coco.sandboxes.docker.provider  # noqa: F401
