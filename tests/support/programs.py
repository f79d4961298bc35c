"""Programs that some tests need, and that a laptop may lack."""

import os
import shutil

import pytest


def require(name):
    """The program's path. Without it the test is skipped, or fails in CI."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} must be on PATH in CI")
    pytest.skip(f"{name} is not on PATH")
