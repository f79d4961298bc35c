#!/usr/bin/env python3
"""Stands in for the Cortex Code CLI, which cannot be had without an account.

It takes only the flags, files and events that Snowflake documents or that a capture of 1.2.14
shows, and refuses all else. The prompt's last line is a JSON list of steps:

    {"bash": LINE}, {"skill": NAME}, {"say": TEXT}   as a model would ("if_loaded" is a condition)
    {"event": {...}}, {"noise": BYTES}, {"stderr": TEXT}, {"sleep": SECONDS}, {"exit": CODE}
    {"before_init": STEP}
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import tomllib
import uuid
from pathlib import Path

BUNDLED = ["sql-author", "cost-intelligence"]
MODELS = {"claude-opus-4-6": (18, 400, 6000, 300), "claude-haiku-4-5": (5, 10, None, None)}
SESSION = str(uuid.uuid4())


def parse():
    parser = argparse.ArgumentParser(prog="cortex", allow_abbrev=False)
    parser.add_argument("--version", action="version", version="Cortex Code v1.2.14")
    run = parser.add_subparsers(required=True).add_parser("exec", allow_abbrev=False)
    run.add_argument("--file", required=True)
    run.add_argument("--format", choices=["json"], required=True)
    run.add_argument("--bypass", action="store_true", required=True)
    run.add_argument("--no-history", action="store_true")
    run.add_argument("-m", "--model", default="auto")
    run.add_argument("-c", "--connection")
    run.add_argument("-w", "--workdir", default=".")
    run.add_argument("--max-turns", type=int, default=1000)
    return parser.parse_args()


def log_in(home, name):
    name = name or tomllib.loads((home / "config.toml").read_text())["default_connection_name"]
    connection = tomllib.loads((home / "connections.toml").read_text())[name]
    if not connection["account"] or not (connection.get("password") or connection.get("token")):
        sys.exit("Error: the connection has no login")


def discover(home):
    folders = [("", Path(p)) for p in (".cortex/skills", ".claude/skills", home / "cortex/skills")]
    settings = home / "cortex/settings.json"
    plugins = json.loads(settings.read_text()).get("plugins", []) if settings.exists() else []
    for root in map(Path, plugins):
        paths = (root / kind / "plugin.json" for kind in (".cortex-plugin", ".claude-plugin"))
        manifest = json.loads(next(path for path in paths if path.exists()).read_text())
        listed = manifest.get("skills", "./skills")
        for path in listed if isinstance(listed, list) else [listed]:
            folders += [(manifest["name"] + ":", root / path)] if isinstance(path, str) else []
    skills = dict.fromkeys(BUNDLED, "A bundled skill.")
    for prefix, folder in folders:
        for file in sorted(folder.glob("*/SKILL.md")):
            text = file.read_text()
            name = re.match(r"---\nname: (.+)\ndescription: ", text)
            if name and not file.parent.is_symlink():
                skills[prefix + name[1]] = text
    return skills


def emit(kind, **fields):
    event = {"type": kind, **fields, "session_id": SESSION, "uuid": str(uuid.uuid4())}
    print(json.dumps(event), flush=True)


def block(role, **content):
    message = {"id": str(uuid.uuid4()), "type": "message", "role": role, "content": [content]}
    model = {"model": "auto"} if role == "assistant" else {}
    emit(role, parent_tool_use_id=None, message=message | model)


def use_tool(name, command, run):
    id = f"toolu_{uuid.uuid4().hex}"
    emit("system", subtype="context_usage", latest_input_tokens=700, context_window=200000)
    block("assistant", type="tool_use", id=id, name=name, input={"command": command})
    failed, output = run()
    flag = {"is_error": True} if failed else {}
    block("user", type="tool_result", tool_use_id=id, content=output, **flag)


def bash(line):
    done = subprocess.run(["bash", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, [{"type": "text", "text": done.stdout.decode(errors="replace")}]


def misbehave(step):
    if "event" in step:
        emit(step["event"].pop("type"), **step["event"])
    sys.stdout.buffer.write((b'\xff\xfe{"noise ' * step.get("noise", 0))[: step.get("noise", 0)])
    sys.stderr.write(step.get("stderr", ""))
    sys.stdout.flush()
    time.sleep(step.get("sleep", 0))
    if "exit" in step:
        sys.exit(step["exit"])


def finish(subtype, **fields):
    keys = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    by_model = {model: dict(zip(keys, used, strict=True)) for model, used in MODELS.items()}
    usage = {"input_tokens": 23, "output_tokens": 410, "cache_read_input_tokens": None}
    failed = subtype != "success"
    emit("result", subtype=subtype, is_error=failed, usage=usage, modelUsage=by_model, **fields)
    sys.exit(failed)


def main():
    flags = parse()
    prompt = sys.stdin.read() if flags.file == "-" else Path(flags.file).read_text()
    os.chdir(flags.workdir)
    home = Path(os.environ.get("SNOWFLAKE_HOME") or Path.home() / ".snowflake")
    log_in(home, flags.connection)
    skills, steps = discover(home), json.loads(prompt.strip().splitlines()[-1])
    names = {name.rpartition(":")[2]: name for name in skills}
    loaded = {name for name in re.findall(r"\$([\w-]+)", prompt) if name in names}
    for step in steps:
        misbehave(step.get("before_init", {}))
    print("A newer version is available.")
    emit("system", subtype="init", model=flags.model, skills=list(skills), claude_code_version="2")
    said = ""
    for turn, step in enumerate(steps):
        if turn == flags.max_turns:
            finish("error_max_turns", errors=["Reached the maximum number of turns"])
        if "if_loaded" in step and step["if_loaded"] not in loaded:
            continue
        if name := names.get(step.get("skill")):
            use_tool("skill", name, lambda name=name: (False, skills[name]))
            loaded.add(step["skill"])
        elif "bash" in step:
            use_tool("bash", step["bash"], lambda step=step: bash(step["bash"]))
        elif "say" in step:
            block("assistant", type="text", text=step["say"])
            said += step["say"]
        misbehave(step)
    block("assistant", type="text", text="Done.")
    finish("success", result=said + "Done.")


if __name__ == "__main__":
    main()
