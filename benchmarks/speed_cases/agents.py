"""The real Claude Code and Codex on a scripted model, with the key on the host."""

import json
import re
import time
from functools import partial

from speed_cases.bench import Line, faster, medians, shown, slope, within
from speed_cases.epochs import compose_file
from support.agent_clis import packaged
from support.cli import SOLVE, TEST, write
from support.model_server import ModelServer, script

# With the final answer, three model calls.
COMMANDS = ("true", SOLVE)
AGENTS = {"claude-code": "claude", "codex": "codex"}
MOST_PER_CALL = 0.1


class _TimingServer(ModelServer):
    def __init__(self):
        super().__init__(self._note)
        self.times = []

    def _note(self, call):
        self.times.append(time.perf_counter())
        return self._obey(call)


def real_agents(bench):
    short = bench.task("short", script(*({"bash": line} for line in COMMANDS)))
    calls = bench.size(20, 5)
    long = bench.task("long", script(*[{"bash": SOLVE}] * calls))
    flags = ("--sandbox=docker", f"--image={bench.options.image}", "--jobs=1", "--no-check")
    with _TimingServer() as server:
        for agent, program in AGENTS.items():
            _put_on_path(bench, program)

            def ours(task, epochs, agent=agent):
                return bench.run(task, epochs, f"--agent={agent}", *flags, env=server.env)

            # This comes first, as it also builds the image that holds the CLI.
            server.times.clear()
            ours(long, 1)
            assert len(server.times) == calls + 1
            turn = (server.times[-1] - server.times[0]) / calls
            contenders = [
                slope(partial(ours, short), 1, bench.size(6, 3)),
                slope(_on_inspect_swe(bench, agent, program), 1, 2),
            ]
            mine, theirs = medians(contenders, rounds=1)
            work = f"`{agent}` epoch of three model calls, Docker"
            yield faster(work, mine, "inspect-swe", theirs, 4)
            yield Line(
                f"From one model call to the next, `{agent}`",
                "with the CLI's own work and its command",
                shown(turn),
                f"< {shown(MOST_PER_CALL)}",
                turn < MOST_PER_CALL,
            )


def triggers(bench):
    _put_on_path(bench, "claude")
    text = "---\nname: notes\ndescription: Writes release notes.\n---\nBe brief.\n"
    skill = write(bench.folder / "notes", {"SKILL.md": text})
    flags = (f"--skill={skill}", "--agent=claude-code", "--sandbox=bwrap", "--epochs=1")

    def ask(count):
        load = script({"skill": "notes"})
        cases = [{"query": f"{number}. {load}", "should_trigger": True} for number in range(count)]
        (file := bench.folder / "queries.json").write_text(json.dumps(cases))
        return bench.coco("triggers", file, *flags, env=server.env).seconds

    few = bench.size(5, 2)
    with ModelServer() as server:
        small, large = ask(few), ask(10 * few)
    yield within(
        f"`triggers` on {10 * few} queries, Claude Code", large, f"{few} queries", small, 10
    )


def _put_on_path(bench, program):
    (bench.folder / "bin" / program).symlink_to(packaged(program))


def _on_inspect_swe(bench, agent, program):
    binary = packaged(program)
    version = re.search(r"\d+\.\d+\.\d+", bench.time(binary, "--version").out)[0]
    compose = compose_file(bench, volumes=[f"{binary}:/usr/local/bin/{program}:ro"])
    arguments = (agent, version, compose, TEST, *COMMANDS)
    return lambda epochs: bench.inspect(
        bench.options.swe_python, "swe_agent.py", epochs, *arguments
    )
