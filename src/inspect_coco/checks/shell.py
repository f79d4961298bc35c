"""Read a bash test: the commands that it runs, and whether each must succeed for a pass."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# Stands for a part of a word that is known only when the script runs.
UNKNOWN = "\0"
_WRAPPERS = ("timeout", "env", "exec", "time", "nice", "nohup", "stdbuf")
_FAILS = re.compile(
    r"\b(exit|return)\s+[1-9]|^\W*(false|exit)\W*$|\b(fail\w*|die|fatal|err(or)?|abort)\b"
    r"|\b(status|rc|code|errors?|failures?|bad)\W*(=\W*1|\+)"
    r"|\becho\s+\W?0(\.0)?\b|\b(r|reward|score|ok)=0",
    re.I,
)
_PASSES = re.compile(r"\bexit\s+0|\becho\s+\W?1(\.0)?\b|\b(r|reward|score|ok)=1|\bpass", re.I)
_REFUTES = re.compile(r"no|refute|fail|absent|warn|opt|reject")
_ERREXIT = re.compile(r"^\s*set\s+(-\w*e|.*errexit)|^#!.*sh\s+-\w*e", re.M)


@dataclass(frozen=True)
class Call:
    """A simple command, or a `[ ... ]` with `test` as its program."""

    words: tuple[str, ...]
    place: str
    line: int
    # A pass needs it to succeed, if it is reached.
    needed: bool
    # Its output is kept, so a pass probably needs it too.
    captured: bool
    # It is in a branch or a function that a pass may never reach.
    conditional: bool
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    heredoc: str = ""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def command(self) -> str:
        """What must be installed for this to succeed."""
        asks = self.program in ("which", "type", "hash") or self.words[:2] == ("command", "-v")
        return self.operands[0] if asks and self.operands else self.words[0]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]


class Script:
    def __init__(self, name: str, text: str, variables: dict[str, str]) -> None:
        self.name = name
        self.text = text
        self.stops_at_errors = bool(_ERREXIT.search(text)) and "set +e" not in text
        self._root = _parser().parse(text.encode(errors="replace")).root_node
        self._variables = {variable: [value] for variable, value in variables.items()}

    @cached_property
    def functions(self) -> dict[str, str]:
        found = (node for node in _walk(self._root) if node.type == "function_definition")
        return {_name(node): _text(node) for node in found}

    @cached_property
    def _callers(self) -> dict[str, Node]:
        """Each function's first call from outside any function."""
        callers: dict[str, Node] = {}
        for statement in self._root.children:
            for node in _walk(statement) if statement.type != "function_definition" else ():
                if node.type == "command" and _name(node) in self.functions:
                    callers.setdefault(_name(node), node)
        return callers

    @cached_property
    def calls(self) -> list[Call]:
        calls: list[Call] = []
        for node in _walk(self._root):
            if node.type in ("variable_assignment", "for_statement"):
                self._assign(node)
            elif node.type == "command":
                parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
                calls += self._calls(node, [self._values(part) for part in parts if part])
            elif node.type in ("unary_expression", "binary_expression") and _is_test(node):
                words = [[_text(c)] if _is_operator(c) else self._values(c) for c in node.children]
                # A pattern such as *"text"* comes in pieces.
                words[2:] = [["".join(w[0] for w in words[2:])]] if words[3:] else words[2:]
                calls += self._calls(node, [["test"], *words])
        return calls

    def _assign(self, node: Node) -> None:
        name = _text(node.child_by_field_name("name") or node.child_by_field_name("variable"))
        values = [v for part in node.children_by_field_name("value") for v in self._values(part)]
        in_doubt = name in self._variables and self._role(node, wanted=True)[2]
        in_doubt |= node.parent is not None and node.parent.type in ("if_statement", "list")
        self._variables[name] = values if values and not in_doubt else [UNKNOWN]

    def _values(self, node: Node) -> list[str]:
        """What a word may be: there are several when it holds a loop's variable."""
        text = _text(node)
        if node.type in ("word", "number", "string_content", "regex", "extglob_pattern"):
            return [text]
        if node.type == "raw_string":
            return [text[1:-1]]
        if node.type in ("simple_expansion", "expansion"):
            return self._variables.get(text.strip().strip("${}"), [UNKNOWN])
        if node.type == "command_substitution" and re.search(r"dirname.*(\$0|BASH_SOURCE)", text):
            return [UNKNOWN] if ".." in text else self._variables["0/.."]
        if node.type not in ("string", "concatenation", "command_name"):
            return [UNKNOWN]
        values = [""]
        for part in node.named_children:
            values = [start + rest for start in values for rest in self._values(part)][:20]
        return values

    def _calls(self, node: Node, parts: list[list[str]]) -> Iterator[Call]:
        differs = parts[0] == ["test"] and ["!="] in parts
        role = self._role(node, wanted=not differs)
        reads, writes, heredoc = self._redirects(node)
        line = node.start_point.row + 1
        for index in range(max(map(len, parts), default=0)):
            words = [part[index % len(part)] for part in parts]
            words[:1] = words[0].split() or [UNKNOWN]
            while words[0] in _WRAPPERS and len(words) > 1:
                words = words[1:]
                while len(words) > 1 and re.match(r"-|[\d.]+[smh]?$|\w+=|[A-Z]+$", words[0]):
                    words = words[1:]
            place = f"{self.name}:{line}"
            words = ["=" if differs and word == "!=" else word for word in words]
            yield Call(tuple(words), place, line, *role, reads, writes, heredoc)
            if inner := self._checked_by_helper(words):
                yield Call(inner, place, line, True, False, role[2], reads)

    def _checked_by_helper(self, words: list[str]) -> tuple[str, ...]:
        """The command in a line such as `check "has a title" grep -q Title page.md`."""
        body = self.functions.get(words[0], "")
        if '"$@"' in body and _FAILS.search(body) and not _REFUTES.search(words[0]):
            for index, word in enumerate(words[1:3], 1):
                if word in ("test", "[", "grep"):
                    return tuple("test" if w == "[" else w for w in words[index:] if w != "]")
        return ()

    def _redirects(self, node: Node) -> tuple[tuple[str, ...], tuple[str, ...], str]:
        reads: list[str] = []
        writes: list[str] = []
        heredoc = "".join(_text(c) for c in node.children if c.type == "herestring_redirect")
        # The parser hangs a redirection on the whole list or pipeline that it ends.
        while node.parent and node.parent.type in ("list", "pipeline") and not node.next_sibling:
            node = node.parent
        if node.parent and node.parent.type == "redirected_statement":
            for part in (p for r in node.parent.children[1:] for p in _walk(r)):
                if part.type == "heredoc_body":
                    heredoc = _text(part)
                elif target := part.child_by_field_name("destination"):
                    (reads if _text(part).startswith("<") else writes).extend(self._values(target))
        files = (path for path in writes if not (path.isdecimal() or path.startswith("/dev/")))
        return tuple(reads), tuple(files), heredoc

    def _role(self, node: Node, *, wanted: bool) -> tuple[bool, bool, bool]:
        """Follow the command's status outwards, to where it decides the test or is dropped."""
        needed, conditional, captured = None, False, False
        entered = set()
        while parent := node.parent:
            kind, verdict = parent.type, None
            if kind == "negated_command" or _negates(parent, node):
                wanted = not wanted
            elif kind in ("command_substitution", "process_substitution"):
                captured = captured or (wanted and needed is None)
            elif kind in ("list", "binary_expression"):
                verdict, skipped = _in_list(parent, node, wanted)
                conditional |= skipped
            elif kind in ("if_statement", "elif_clause"):
                verdict, skipped = _in_if(parent, node, wanted)
                conditional |= skipped
            elif kind == "while_statement" and node.type != "do_group":
                verdict = False
            elif kind == "function_definition":
                if (caller := self._callers.get(_name(parent))) and caller.id not in entered:
                    entered.add(caller.id)
                    node = caller
                    continue
                conditional = True
            conditional |= kind in ("case_item", "while_statement")
            if verdict is None and kind in _BLOCKS and (after := _next_statement(node)):
                counts = self.stops_at_errors or re.search(r"\$\?|PIPESTATUS|^exit$", _text(after))
                if node not in parent.children_by_field_name("condition"):
                    verdict = wanted and bool(counts)
            if needed is None:
                needed = verdict
            node = parent
        return wanted if needed is None else needed, captured, conditional


_BLOCKS = ("program", "compound_statement", "subshell", "do_group", "else_clause", "if_statement")


def _in_list(parent: Node, node: Node, wanted: bool) -> tuple[bool | None, bool]:
    """Whether the command is needed, if this settles it, and whether it may be passed over."""
    operator = _text(parent.children[1])
    if operator not in ("&&", "||", "-o"):
        return None, False
    if _fails_if_true(parent):
        return (False, True) if operator == "&&" else (None, False)
    if node != parent.children[0]:
        return (None, False) if operator == "&&" else (False, True)
    fails = bool(_FAILS.search(_text(parent.children[-1])))
    if operator == "&&":
        return (not wanted if fails else None), False
    return fails and wanted, False


def _fails_if_true(node: Node) -> bool:
    """Whether this is the condition of an `if` that fails the test."""
    while node.parent and node.parent.type in ("list", "binary_expression", "test_command"):
        node = node.parent
    if node.parent is None or node not in node.parent.children_by_field_name("condition"):
        return False
    return node.parent.type == "if_statement" and bool(_in_if(node.parent, node, False)[0])


def _in_if(parent: Node, node: Node, wanted: bool) -> tuple[bool | None, bool]:
    children = parent.children
    then = next((i for i, child in enumerate(children) if child.type == "then"), len(children))
    branches = [child for child in children if child.type in ("else_clause", "elif_clause")]
    body = "\n".join(_text(c) for c in children[then + 1 :] if c.is_named and c not in branches)
    other = "\n".join(map(_text, branches))
    has_elif = parent.type == "elif_clause" or any(c.type == "elif_clause" for c in branches)
    body_fails, other_fails = _only_fails(body), _only_fails(other) and not has_elif
    if node in branches:
        return None, not body_fails
    if children.index(node) > then:
        return None, not other_fails
    if body_fails:
        return not wanted, False
    return wanted and (other_fails or (not branches and bool(_PASSES.search(body)))), False


def _only_fails(block: str) -> bool:
    return bool(_FAILS.search(block)) and not re.search(r"\|\||&&|\bif\b", block)


def _negates(parent: Node, node: Node) -> bool:
    """The parser puts a pipeline's `!` on its first command, and a test's in an expression."""
    first = parent.children[0]
    if parent.type == "pipeline":
        return first.type == "negated_command" and node != first
    return parent.type == "unary_expression" and first.type == "!"


def _next_statement(node: Node) -> Node | None:
    after = node.next_named_sibling
    while after and after.type == "comment":
        after = after.next_named_sibling
    return None if after is None or after.type in ("else_clause", "elif_clause") else after


def _is_test(node: Node) -> bool:
    if any(child.type.endswith("ary_expression") for child in node.children):
        return False
    while node.parent and node.type.endswith("_expression"):
        node = node.parent
    return node.type == "test_command"


def _is_operator(node: Node) -> bool:
    return node.type == "test_operator" or not node.is_named


def _walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.children)


def _name(node: Node) -> str:
    return _text(node.child_by_field_name("name"))


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))
