"""The real Claude Code and Codex on a scripted model, with the key on the host."""

import time

from speed_cases.bench import Line, faster, medians, shown, slope
from speed_cases.epochs import compose_file
from support.agent_clis import packaged
from support.cli import SOLVE, TEST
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
    for name in AGENTS.values():
        (bench.folder / "bin" / name).symlink_to(packaged(name))
    flags = ("--sandbox=docker", f"--image={bench.options.image}", "--jobs=1", "--no-check")
    short = bench.task("short", script(*({"bash": line} for line in COMMANDS)))
    compose = compose_file(bench, volumes=[f"{packaged('claude')}:/usr/local/bin/claude:ro"])

    def swe(epochs):
        python = bench.options.swe_python
        return bench.inspect(python, "swe_claude.py", epochs, compose, TEST, *COMMANDS)

    with _TimingServer() as server:

        def ours(agent, task, epochs):
            return bench.run(task, epochs, f"--agent={agent}", *flags, env=server.env)

        calls, turns = bench.size(20, 5), {}
        long = bench.task("long", script(*[{"bash": SOLVE}] * calls))
        # These come first, as they also build the image that holds the CLI.
        for agent in AGENTS:
            server.times.clear()
            ours(agent, long, 1)
            assert len(server.times) == calls + 1
            turns[agent] = (server.times[-1] - server.times[0]) / calls
        claude = slope(lambda epochs: ours("claude-code", short, epochs), 1, bench.size(6, 3))
        mine, theirs = medians([claude, slope(swe, 1, 2)], rounds=1)
    yield faster("Claude Code epoch of three model calls, Docker", mine, "inspect-swe", theirs, 4)
    for agent, turn in turns.items():
        work = f"From one model call to the next, `{agent}`"
        measured = "with the CLI's own work and its command"
        yield Line(work, measured, shown(turn), f"< {shown(MOST_PER_CALL)}", turn < MOST_PER_CALL)
