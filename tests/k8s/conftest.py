"""These need a cluster: see docs/sandboxes-k8s.md."""

import os

import pytest

from inspect_coco.sandboxes import k8s

# Read now, since every INSPECT_ variable is cleared before the first test.
VALUES = os.environ.get("INSPECT_SANDBOX_VALUES")


@pytest.fixture(scope="module")
def image():
    assert not (reason := k8s.missing()), reason
    with pytest.MonkeyPatch.context() as patch:
        if VALUES:
            patch.setenv("INSPECT_SANDBOX_VALUES", os.path.abspath(VALUES))
        yield os.environ["INSPECT_COCO_TEST_IMAGE"]


@pytest.fixture(scope="module")
def sandbox(image):
    return ["--sandbox", "k8s", "--image", image]
