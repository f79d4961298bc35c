import os

import pytest

from support import bwrap, docker


@pytest.fixture(autouse=True, scope="session")
def own_home_for_caches(tmp_path_factory):
    """No test reads or writes the caches, logins or settings of whoever runs it."""
    folder = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith("INSPECT_") and not name.endswith("_IMAGE")
            if ours or name.startswith(("ANTHROPIC_", "OPENAI_", "CLAUDE_", "CODEX_")):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        yield


@pytest.fixture(scope="module", params=["bwrap", pytest.param("docker", marks=pytest.mark.docker)])
def sandbox(request):
    """The flags that choose each real sandbox in turn."""
    if request.param == "docker":
        return ["--sandbox", "docker", "--image", docker.image()]
    return bwrap.flags()


@pytest.fixture(scope="session")
def embedded():
    """The flags for the quickest sandbox that this machine has."""
    return bwrap.flags() if bwrap.WORKS else ["--sandbox", "docker", "--image", docker.image()]
