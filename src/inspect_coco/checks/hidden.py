"""Find what the test demands and nobody told the agent. When in doubt, say nothing."""

from __future__ import annotations

import io
import posixpath
import re
from functools import cached_property

from inspect_coco.checks.cannot_run import WELL_KNOWN
from inspect_coco.checks.code import read_start, runs_pytest
from inspect_coco.checks.needs import Need
from inspect_coco.checks.shell import UNKNOWN
from inspect_coco.checks.survey import Survey
from inspect_coco.checks.told import Told, has_word, words_of
from inspect_coco.results.records import Cause
from inspect_coco.scorers.changes import Work

_MOST_SHOWN = 5
_NOUNS = {"text": "exact text", "result": "exact text"}
# Words that a language or a file format dictates, which an agent knows without being told.
_SYNTAX = set(
    words_of("""
    the and for not with from into are was has all any one none null true false select where group
    order having join left right inner outer full cross union create replace alter drop insert
    update delete merge table view index schema database primary foreign key references unique
    default exists distinct limit over partition row number rank dense count sum avg min max cast
    case when then else end begin commit rollback grant revoke role usage warehouse stage stream
    task pipe dynamic target lag copy format type date time timestamp trunc current integer int
    varchar text boolean float decimal values set coalesce qualify lateral flatten parse json csv
    try auto suspend resume size function procedure returns language masking policy cluster
    matched using materialized secure temporary transient desc asc def class import return raise
    except async await const let var export require module self init main name bin env bash usr
    python euo pipefail html head body div doctype http https content application charset utf
    scripts dependencies dev version description services image ports volumes jobs steps runs uses
    project tool build system metadata spec kind api properties required items models columns
    depends container file sources tests logging get logger
    value traceback exception workdir cmd entrypoint expose phony
    two three four five six seven eight nine ten eleven twelve twenty thirty hundred thousand
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday yes even odd
    """)
)
# Words of a message or a heading, which no computation gives.
_WORDING = set(
    words_of("""
    success successful successfully succeeded complete completed done finished generated processed
    passed failed failure invalid cannot must missing found ready status summary warning error
    approved verified created saved written welcome unknown unsupported please copyright
    """)
)
_OPEN_ANSWER = re.compile(
    r"\?|\b(decod|decrypt|translat|extract|identif|answer|find|look up|spell|guess|recover|"
    r"capital|classif|determin|diagnos|quer|fetch|download)",
    re.I,
)
_TOOL_MAKES_FILES = re.compile(
    r"\b(unpack|unzip|untar|decompress|clone|download|compile|scaffold|init|install)(?!\w*\.\w)"
    r"|\bextract\b.*\b(archive|zip|tar|tgz)",
    re.I,
)
_CONFIG = re.compile(r"ya?ml|toml|package\.json|compose", re.I)
_IDENTIFIER = re.compile(
    r"[A-Za-z]{2,}(_[A-Za-z0-9]+)+|[A-Za-z](_[A-Za-z]+)+|[A-Z]{4,}(-[A-Z]|-?\d)"
    r"|[A-Za-z]{2,}-[A-Za-z]{2,}-\d{2,}"
)
_NUMBER = re.compile(r"(?<![\w-])-?\d[\d.,]*")
_ENCODED = re.compile(r"[0-9a-f]{12}|^\S{30,}$")
_PROGRAM = re.compile(
    r"(\.(sql|py|[jt]sx?|sh|go|rs|java|c|tf|css|conf|service|\w+ignore)|file|LICENSE)$|workflows/"
)
_DEFINITION = re.compile(r"\b(def|class|create (or replace )?(table|view)) [a-z]\w*\(?$", re.I)
_DEFINES = re.compile(r"\b(def|class|function|procedure|table|view|exists|as)\s+[\w.]+$", re.I)
_SAYS = re.compile(r"""["'#]|--|//|\becho\b""")


def hidden_requirements(survey: Survey, solved: Work | None) -> Cause | None:
    """`solved` is what the solution wrote, if there is one that passes."""
    if not survey.complete:
        return None
    judge = _Judge(survey, solved)
    found: dict[str, Need] = {}
    for need in survey.needs:
        if need.value not in found and judge.is_hidden(need):
            found[need.value] = need
    if not found:
        return None
    shown = [(n.place, f"the {_NOUNS.get(n.kind, n.kind)} {_quoted(n)}") for n in found.values()]
    more = f", and {len(shown) - 1} more" if len(shown) > 1 else ""
    return Cause(
        code="hidden_requirement",
        message=f"The test needs {shown[0][1]}, which neither the instruction, the starter files "
        f"nor the skill mention{more}.",
        next_step=f"State {shown[0][1]} in the instruction, or let the test accept other answers.",
        evidence=tuple(f"{place}: {what}" for place, what in shown[:_MOST_SHOWN]),
        warning=True,
    )


def _quoted(need: Need) -> str:
    return repr(need.value.replace(UNKNOWN, "...").strip()[:80])


class _Judge:
    def __init__(self, survey: Survey, solved: Work | None) -> None:
        self._survey = survey
        self._told = survey.told
        self._solved = solved

    def is_hidden(self, need: Need) -> bool:
        value, told, survey = need.value, self._told, self._survey
        match need.kind:
            case "path":
                return value in survey.lacking("path") and self._is_hidden_path(value)
            case "module":
                return self._is_the_work(value) and not told.has(value) and self._chosen(value)
            case "name":
                unknown = not (told.has_identifier(value) or value.startswith("__"))
                if not need.owner:
                    return unknown and self._is_method(value)
                return unknown and self._is_the_work(need.owner) and self._chosen(value)
            case "option":
                return value != "--help" and not told.has(value[2:]) and self._chosen(value[2:])
            case "key":
                given = told.has_name(value) or self._test_data.has_name(value)
                dictated = _CONFIG.search(survey.task.instruction) or "_" not in value
                novel = value.isidentifier() and not (dictated and set(words_of(value)) <= _SYNTAX)
                # With no solution to choose it, a plain word may be any library's or datum's key.
                chosen = self._chosen(value) if self._solved else len(words_of(value)) > 1
                return novel and not given and chosen and (self._is_closed or self._computes)
            case "result" if self._solved is None:
                return False
            case "text" | "result":
                return any(map(self._is_hidden_text, re.split(r"[\0\n]", value)))
        return False

    @cached_property
    def _solution(self) -> Told:
        files = self._survey.task.solution.files.values()
        return Told("", "\n".join(f"{entry.path}\n{read_start(entry)}" for entry in files))

    @cached_property
    def _test_data(self) -> Told:
        survey = self._survey
        code = {module.name for module in survey.code.modules} | set(survey.code.scripts)
        files = (e for p, e in survey.task.tests.files.items() if f"tests/{p}" not in code)
        return Told("", "\n".join([survey.supplied.text, *map(read_start, files)]))

    @cached_property
    def _is_closed(self) -> bool:
        """Whether the task is other than a question, whose answer could be any words at all."""
        return not _OPEN_ANSWER.search(self._survey.task.instruction)

    def _chosen(self, value: str) -> bool:
        """What a solution does not spell out, it has worked out, and so could the agent."""
        return self._solved is None or self._solution.has(value)

    @cached_property
    def _computes(self) -> bool:
        """Whether the solution reads data. If so, what it spells out is a choice, not a result."""
        if self._solved is None:
            return False
        data = set(self._survey.task.starter.files) - {c.path for c in self._solved.changes}
        return any(has_word(self._solution.text, posixpath.basename(p).lower()) for p in data)

    def _is_method(self, name: str) -> bool:
        """One that the solution defines, and that Python's own types do not suggest."""
        usual = any(hasattr(kind, name) for kind in (list, dict, set, str, io.TextIOBase))
        defined = re.compile(rf"def {re.escape(name)}\(", re.I).search
        own = defined(self._survey.code.text)
        return bool(self._solved and defined(self._solution.text)) and not (usual or own)

    def _is_label(self, text: str) -> bool:
        label = re.escape(text.lower().rstrip(":= "))
        dictated = _CONFIG.search(self._survey.task.instruction)
        return not dictated and bool(re.search(rf"{label}\\?[\"']?[:=]", self._solution.text))

    def _is_vocabulary(self, text: str) -> bool:
        """Bare words in a program are its language's or a library's, unless it defines them."""
        if self._solved is None:
            return False
        lines = [
            (change.path, line.lower().partition(text.lower())[0])
            for change in self._solved.changes
            for line in change.diff.splitlines()
            if text.lower() in line.lower()
        ]
        return any(
            _PROGRAM.search(path) and not (_DEFINES.search(start + text) or _SAYS.search(start))
            for path, start in lines
        )

    def _is_the_work(self, module: str) -> bool:
        survey = self._survey
        own = any(module in re.split(r"[/.]", path) for path in survey.task.tests.files)
        in_starter = any(module in re.split(r"[/.]", path) for path in survey.task.starter.files)
        missing = module in survey.lacking("module") and not survey.code.brings_own_tools
        named = self._told.has(f"{module}.py")
        return not (own or WELL_KNOWN.fullmatch(module)) and (missing or in_starter or named)

    def _is_hidden_path(self, path: str) -> bool:
        survey = self._survey
        whole = posixpath.normpath(posixpath.join(survey.roots[-1], path))
        name = posixpath.basename(whole)
        root = next((r for r in survey.roots if whole.startswith(r.rstrip("/") + "/")), None)
        if survey.supplied.has(name) or survey.code.own_file(path) or not self._chosen(name):
            return False
        if self._solved is None and _TOOL_MAKES_FILES.search(survey.task.instruction):
            return False
        # Outside the workspace, only a solution shows that a path is the work's.
        if root is None and (self._solved is None or whole.startswith("/logs/")):
            return False
        folders = posixpath.dirname(whole.removeprefix(root or "")).split("/")
        kept = [f for f in folders if f and f != "tmp" and not survey.supplied.has(f)]
        return not self._told.has_path("/".join([*kept, name]))

    def _is_hidden_text(self, text: str) -> bool:
        text = text.strip()
        # The numbers in a line may be computed, and its wording still be chosen.
        if self._told.has(text) or not all(map(self._chosen, _NUMBER.split(text))):
            return False
        if re.search(r"passed|failed", text, re.I) and any(
            map(runs_pytest, self._survey.code.calls)
        ):
            return False
        known = self._told.words | self._test_data.words | _SYNTAX
        novel = {word for word in words_of(text) if len(word) > 2 and word not in known}
        if not novel:
            return False
        if text.startswith("#") or (novel & _WORDING and len(text.split()) > 1):
            return True
        if _ENCODED.search(text) or self._is_vocabulary(text):
            return False
        # A proper name may come from a table of what everyone knows.
        if self._computes and not text.istitle():
            return True
        if not self._is_closed:
            return False
        if _IDENTIFIER.search(text) or _DEFINITION.search(text) or novel & _WORDING:
            return True
        if self._solved is None:
            return False
        # A solution may have its answer written in, but that is a short one or comes from data.
        reads_as_chosen = len(novel) > 1 + text.istitle() and not self._survey.task.starter.files
        return reads_as_chosen or self._is_label(text)
