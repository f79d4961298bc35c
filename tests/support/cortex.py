"""Put the Cortex stand-in on PATH, with a PAT connection."""

import json
import shutil
from pathlib import Path

from support.agent_clis import isolated

PAT = "ver:1-hint:4242-dummyTokenForTheStandIn00"


def steps(*steps):
    """A prompt that makes the stand-in take these steps."""
    return json.dumps(steps) + "\n"


def install(folder):
    """The variables under which `cortex` is the stand-in, through a link as its installer makes."""
    env = isolated(folder)
    script = shutil.copy(Path(__file__).with_name("cortex_stand_in.py"), folder)
    (folder / "bin/cortex").symlink_to(script)
    file = Path(env["SNOWFLAKE_HOME"], "connections.toml")
    file.parent.mkdir()
    login = f'account = "acme-test"\nuser = "ADA"\nrole = "EVALS"\npassword = "{PAT}"\n'
    file.write_text(f"[default]\n{login}[other]\n{login}")
    file.chmod(0o600)
    return env
