"""What the test asks for, set beside what an untouched sandbox has."""

from __future__ import annotations

import base64
import posixpath
import re
from functools import cached_property

from inspect_coco.box.box import CONTROL, Command
from inspect_coco.box.shell import array, quote
from inspect_coco.checks.code import TestCode, read_start
from inspect_coco.checks.needs import Need, shell_needs
from inspect_coco.checks.needs_python import python_needs
from inspect_coco.checks.told import Told
from inspect_coco.runner.trial import Trial
from inspect_coco.scorers.grading import workspace_roots
from inspect_coco.tasks.model import Task

_MAX_WORKSPACE_BYTES = 4 << 20
_MAX_FILE_BYTES = 256 << 10
_MOST_LOOKUPS = 300
_LOOKUP_SECONDS = 60
_LOOK_IN_PYTHON = """
import importlib.util, sys
for name in sys.argv[1:]:
    if "/" not in name:
        importlib.util.find_spec(name) or print("module", name)
        continue
    try:
        compile(open(name, "rb").read(), name, "exec")
    except SyntaxError as error:
        print("syntax", "%s: line %s: %s" % (name, error.lineno, error.msg))
"""


class Survey:
    """`before` and `after` go around the test, in a trial where nothing was done."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.roots: list[str] = []
        # Whether all of the workspace was read.
        self.complete = False
        self._workspace = ""
        self._lacking: list[tuple[str, str]] = []

    @cached_property
    def code(self) -> TestCode:
        return TestCode(self.task)

    @cached_property
    def needs(self) -> list[Need]:
        found = list(shell_needs(self.code))
        for module in self.code.modules:
            found += python_needs(module, self.task.tests_dir)
        return found

    @cached_property
    def told(self) -> Told:
        task = self.task
        skills = (entry for bundle in task.bundles for entry in bundle.files.files.values())
        prose = [task.instruction, *(f"{entry.path}\n{read_start(entry)}" for entry in skills)]
        # What these put in a database or an image is there for the agent to find.
        built = (e for e in task.environment.files.values() if e.size <= _MAX_FILE_BYTES)
        data = [self._workspace, task.setup or "", *map(read_start, built)]
        return Told("\n".join(prose), "\n".join(data))

    @cached_property
    def supplied(self) -> Told:
        """What the test makes itself, or hands to the work."""
        return Told("", "\n".join(need.value for need in self.needs if need.kind == "input"))

    def lacking(self, kind: str) -> list[str]:
        """The test's `command`s, `module`s or `path`s that are not there, or `syntax` errors."""
        return [value for found, value in self._lacking if found == kind]

    async def before(self, trial: Trial) -> None:
        self.roots = workspace_roots(self.task, trial.box.workdir)
        skipped = "-name .git -o -name node_modules -o -name site-packages -o -path /proc"
        find = f'find "${{roots[@]}}" -xdev \\( {skipped} \\) -prune -o'
        body = array("roots", self.roots) + (
            f"section files; {{ {find} -print; "
            f"{find} -type f -exec head -c {_MAX_FILE_BYTES} {{}} +; }} 2>/dev/null "
            f"| head -c {_MAX_WORKSPACE_BYTES} | base64"
        )
        found = await trial.box.script(body, user=self.task.agent_phase.user)
        content = base64.b64decode(found["files"])
        self.complete = len(content) < _MAX_WORKSPACE_BYTES
        self._workspace = content.decode(errors="replace")

    async def after(self, trial: Trial) -> None:
        task, code = self.task, self.code

        def some(name: str, values: list[str]) -> str:
            plain = (value for value in values if re.fullmatch(r"[\w./+ -]+", value))
            return array(name, list(dict.fromkeys(plain))[:_MOST_LOOKUPS])

        def inside(name: str) -> str:
            return posixpath.join(task.tests_dir, name.removeprefix("tests/"))

        python = [need.value for need in self.needs if need.kind == "module"]
        python += [inside(m.name) for m in code.modules if m.in_file and m.certain and not m.tree]
        script = (
            some("commands", [call.command for call in code.calls])
            + some("paths", [need.value for need in self.needs if need.kind == "path"])
            + some("scripts", [inside(name) for name in code.scripts if name != "test_cmd"])
            + some("python", python)
            + 'for x in "${commands[@]}"; do type -- "$x" &>/dev/null || echo "command $x"; done\n'
            'for x in "${paths[@]}"; do [[ -e $x ]] || echo "path $x"; done\n'
            'parse() { said=$(bash -O extglob -n "$@" 2>&1) || echo "syntax $said"; }\n'
            'for x in "${scripts[@]}"; do [[ ! -f $x ]] || parse "$x"; done\n'
            f"parse -c {quote(task.settings.test_cmd)} test_cmd\n"
            f'((${{#python[@]}})) && "$(type -P python3 || type -P python)" '
            f'-c {quote(_LOOK_IN_PYTHON)} "${{python[@]}}"\n'
        )
        path, env = f"{CONTROL}/survey.sh", trial.env(task.test_phase)
        command = Command("survey", f"bash {path}", _LOOKUP_SECONDS, env, task.test_phase.user)
        _, output = await trial.box.run_for_output(command, {path: script})
        self._lacking = re.findall(r"^(command|module|path|syntax) (.+)$", output, re.M)
