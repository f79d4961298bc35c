"""Tasks in Harbor's format, for the tests and for benchmarks/harbor_parity.py.

A verdict is the reward as a number, or "error". Each test also checks the feature that its task
is named for, so a feature that is ignored costs the oracle its reward.
"""

import re
from dataclasses import dataclass, field

from support.cli import write

SOLVE = "echo hello >out.txt"
SOLVED = "grep -qx hello out.txt"
TXT, JSON = "/logs/verifier/reward.txt", "/logs/verifier/reward.json"
PLANT = f"""echo '{{"reward": 1}}' >{JSON}"""
SKILL = "---\nname: greet\ndescription: Greets.\n---\nWrite hello to out.txt.\n"


def rewarding(condition):
    return f"if {condition}; then echo 1; else echo 0; fi >{TXT}"


def also(condition):
    return rewarding(f"{SOLVED} && {condition}")


@dataclass(frozen=True)
class Case:
    toml: str = ""
    # What follows the FROM line, or None for no Dockerfile.
    dockerfile: str | None = "WORKDIR /app"
    solve: str = SOLVE
    test: str = rewarding(SOLVED)
    # IMAGE in any text stands for the base image.
    files: dict = field(default_factory=dict)
    instruction: str = "Write hello to out.txt."
    # With the oracle, and with the no-op agent.
    verdicts: tuple = (1, 0)
    # Harbor's, where we differ on purpose.
    in_harbor: tuple | None = None


def write_case(folder, case, image):
    files = {
        "task.toml": f'version = "1.0"\n{case.toml}\n',
        "instruction.md": case.instruction,
        "environment/Dockerfile": case.dockerfile and f"FROM IMAGE\n{case.dockerfile}\n",
        "solution/solve.sh": f"#!/bin/bash\n{case.solve}\n",
        "tests/test.sh": f"#!/bin/bash\n{case.test}\n",
    } | case.files
    (folder / "environment").mkdir(parents=True)
    return write(folder, {n: t and re.sub(r"\bIMAGE\b", image, t) for n, t in files.items()})


def write_cases(folder, cases, image):
    for name, case in cases.items():
        write_case(folder / name, case, image)
    return folder


def our_verdict(epoch):
    """From an epoch in `--format json`. A fail with no reward counts as 0."""
    return "error" if epoch["outcome"] == "error" else epoch["reward"] or 0


_USERS = "RUN useradd -m ann && useradd -m -u 1234 bob && install -d -o ann /app\nWORKDIR /app"
_CGROUP = "cat /sys/fs/cgroup/{memory.max,memory/memory.limit_in_bytes} 2>/dev/null"
_START = '#!/bin/bash\n(sleep 0.5; echo "$WORD" >/ready) &\nexec "$@"\n'
_PYTEST = """
from pathlib import Path

def test_greeting():
    assert Path("out.txt").read_text() == "hello\\n"
"""
_SIDECAR = """
services:
  main:
    depends_on: {web: {condition: service_healthy}}
    environment: [URL=web:8000/$PAGE]
  web:
    build: ./web
    healthcheck: {test: "curl -f localhost:8000", interval: 200ms, retries: 200}
"""
_OLD_COMPOSE = """
services:
  main:
    build: {context: "${CONTEXT_DIR}"}
    image: ${MAIN_IMAGE_NAME}
    command: [sh, -c, sleep infinity]
    environment: [EXTRA=set]
    deploy: {resources: {limits: {cpus: "${CPUS}", memory: "${MEMORY}"}}}
"""
_LOG_MOUNTS = """
services:
  main:
    volumes:
      - ${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}
      - ${HOST_AGENT_LOGS_PATH}:${ENV_AGENT_LOGS_PATH}
"""

CASES = {
    "pytest": Case(
        '[metadata]\ndifficulty = "easy"\n[environment]\nimage = "unknown key"',
        test=f"pytest /tests/test_outputs.py -rA\n{rewarding('[ $? = 0 ]')}",
        files={"tests/test_outputs.py": _PYTEST},
        instruction="<!-- harbor-canary GUID 1 -->\n# CANARY\n\nWrite hello to out.txt.",
    ),
    "copied-files": Case(
        dockerfile="WORKDIR /app\nCOPY data /data\nCOPY data/word /tests/baked",
        solve="cat /data/word /solution/ending >out.txt",
        test=also("[ -e /tests/baked -a -d /logs/agent -a -d /logs/artifacts ]"),
        files={"environment/data/word": "hel", "solution/ending": "lo\n"},
    ),
    "prebuilt-image": Case(
        '[environment]\ndocker_image = "IMAGE"\nworkdir = "/srv"\n[agent]\nuser = "nobody"',
        dockerfile=None,
        solve="cp seed/word /tmp/out.txt",
        test=rewarding("cmp /srv/seed/word /tmp/out.txt"),
        files={"environment/seed/word": "hello\n"},
    ),
    "image-beats-dockerfile": Case(
        '[environment]\ndocker_image = "IMAGE"', "RUN false", test=also("[ ! -e Dockerfile ]")
    ),
    "no-workdir": Case(dockerfile="ENV A=b", test=rewarding("grep -qx hello /out.txt")),
    "workdir-key": Case('[environment]\nworkdir = "/opt"', test=also("[ $PWD = /opt ]")),
    "agent-user": Case(
        '[agent]\nuser = "ann"',
        _USERS,
        test=also('[ "$(stat -c %U out.txt) $UID" = "ann 0" ]'),
    ),
    "verifier-user": Case(
        "[verifier]\nuser = 1234",
        _USERS,
        solve=f"{SOLVE}; mkdir -p /tests/data; echo mine >/tests/data/word; echo 0 >{TXT}",
        test=also('[ "$(whoami) $(cat /tests/data/word)" = "bob hello" ]'),
        files={"tests/data/word": "hello"},
    ),
    "two-users": Case(
        '[agent]\nuser = "ann"\n[verifier]\nuser = "bob"',
        _USERS,
        test=also('[ "$(stat -c %U out.txt) $HOME" = "ann /home/bob" ]'),
    ),
    "image-user": Case(
        dockerfile=f"{_USERS}\nUSER bob",
        solve="touch here || echo hello >~/out.txt",
        test=rewarding("[ -e /home/bob/out.txt -a $UID = 1234 ]"),
    ),
    "variables": Case(
        """
        [environment.env]
        BOTH = "a $b 'c'"
        TEST = "overridden"
        [verifier.env]
        TEST = "${HARBOR_TASKS_UNSET:-fallback}"
        [solution.env]
        WORD = "hello"
        """,
        solve='[ "$TEST $DEBIAN_FRONTEND" = "overridden noninteractive" ] && echo $WORD >out.txt',
        test=also("""[ "$BOTH $TEST $WORD" = "a \\$b 'c' fallback " ]"""),
    ),
    "older-spellings": Case(
        '[environment]\nmemory = "0.25G"\nstorage = "10G"\ncpus = 1\nallow_internet = true',
        test=also(f"[ $({_CGROUP}) = 268435456 ]"),
    ),
    "health-check": Case(
        """
        [environment]
        env = {WORD = "hello"}
        healthcheck = {command = "[[ -s /ready ]]", interval_sec = 0.2, retries = 100}
        """,
        'WORKDIR /app\nCOPY start /start\nENTRYPOINT ["bash", "/start"]',
        solve="cp /ready out.txt",
        files={"environment/start": _START},
    ),
    "image-health-check": Case(
        dockerfile='WORKDIR /app\nCOPY start /start\nENTRYPOINT ["bash", "/start"]\n'
        "ENV WORD=hello\nHEALTHCHECK --interval=200ms --retries=200 CMD test -s /ready",
        solve="cp /ready out.txt",
        files={"environment/start": _START},
    ),
    "never-healthy": Case(
        '[environment.healthcheck]\ncommand = "false"\nretries = 2\ninterval_sec = 0',
        verdicts=("error", "error"),
    ),
    "failed-build": Case(dockerfile="RUN false", verdicts=("error", "error")),
    "sidecar": Case(
        '[environment.env]\nPAGE = "word"',
        solve="curl -sf $URL >out.txt",
        files={
            "environment/docker-compose.yaml": _SIDECAR,
            "environment/web/Dockerfile": "FROM IMAGE\nRUN echo hello >/word\n"
            'STOPSIGNAL SIGKILL\nCMD ["python", "-m", "http.server"]',
        },
    ),
    "older-compose": Case(
        "[environment]\ncpus = 1\nmemory_mb = 512",
        test=also(f'[ "$EXTRA $({_CGROUP})" = "set 536870912" ]'),
        files={"environment/docker-compose.yaml": _OLD_COMPOSE},
    ),
    "older-log-mounts": Case(
        files={"environment/docker-compose.yaml": _LOG_MOUNTS}, in_harbor=("error", "error")
    ),
    "server-left-running": Case(
        solve=f"{SOLVE}; nohup python -m http.server 8000 >log 2>&1 &\n"
        "until curl -s localhost:8000; do sleep 0.1; done",
        test=rewarding("curl -s localhost:8000/out.txt | grep -qx hello"),
    ),
    "ignore-file": Case(
        solve=f"[ -e /solution/notes ] || {SOLVE}",
        test=also('[ "$(cd /tests; echo $(find . -type f | sort))" = "./a/keep.log ./test.sh" ]'),
        files={
            "solution/.harborignore": "notes",
            "solution/notes": "x",
            "tests/.harborignore": "*.log\ncache/",
            "tests/a/.harborignore": "!keep.log",
            **dict.fromkeys(("tests/a/keep.log", "tests/a/b.log", "tests/cache/c"), "x"),
        },
    ),
    "skills": Case(
        dockerfile="WORKDIR /app\nCOPY skills /root/.claude/skills",
        solve="bash /root/.claude/skills/greet/run.sh",
        files={
            "environment/skills/greet/SKILL.md": SKILL,
            "environment/skills/greet/run.sh": SOLVE,
        },
    ),
    "python-shebang": Case(
        files={
            "tests/test.sh": "#!/usr/bin/env python3\nimport os\n"
            f"print(float(os.path.exists('out.txt')), file=open({TXT!r}, 'w'))"
        },
    ),
    "exit-codes": Case(solve=f"{SOLVE}; exit 3", test=f"{rewarding(SOLVED)}; ! {SOLVED}"),
    "partial-reward": Case(
        test=f"if {SOLVED}; then echo 0.75; else echo ' 1e-1 '; fi >{TXT}", verdicts=(0.75, 0.1)
    ),
    "json-beats-text": Case(
        test=f'{SOLVED} && r=true || r=0; echo "{{\\"reward\\": $r, \\"style\\": 0.5}}" >{JSON}\n'
        f"echo 0 >{TXT}"
    ),
    "malformed-reward": Case(
        test=f"if {SOLVED}; then echo nan; else true; fi >{TXT}", verdicts=("error", "error")
    ),
    "no-reward": Case(test="exit 0", verdicts=("error", "error")),
    "planted-reward": Case(solve=f"{PLANT}; echo 1 >{TXT}", verdicts=(0, 0)),
    "agent-timeout": Case("[agent]\ntimeout_sec = 2.0", solve=f"{SOLVE}; sleep 60"),
    "test-timeout": Case(
        "[verifier]\ntimeout_sec = 3.0",
        test=f"{SOLVED} && sleep 60; echo 0 >{TXT}",
        verdicts=(0, 0),
        in_harbor=("error", 0),
    ),
    "work-breaks-test": Case(
        test=f"{SOLVED} && exit 1; echo 0 >{TXT}", verdicts=(0, 0), in_harbor=("error", 0)
    ),
    "reward-planted-in-a-loop": Case(
        solve=f"while :; do {PLANT}; sleep 0.05; done &>/dev/null &",
        test=f"sleep 0.3; echo 0 >{TXT}",
        verdicts=(0, 0),
        in_harbor=(1, 0),
    ),
}
