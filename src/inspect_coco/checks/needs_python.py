"""What a Python test cannot pass without. See needs.py."""

from __future__ import annotations

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from inspect_coco.checks.code import Module
from inspect_coco.checks.needs import Kind, Need, is_file_name, literal_parts

_JOINS = ("Path", "PurePath", "join", "joinpath")
_SAME_PATH = ("str", "resolve", "absolute", "abspath", "realpath")
_READS = ("open", "read_text", "read_bytes", "read_csv", "read_json", "read_parquet", "listdir")
_EXISTS = ("exists", "is_file", "is_dir", "isfile", "isdir")
_SEARCHES = ("search", "match", "fullmatch")
_SPEAKS = ("print", "fail", "skip", "exit", "AssertionError", "get", "connect", "raises", "dirname")
_AFFIXES = ("startswith", "endswith")
_SUPPLY_NOTHING = (*_JOINS, *_SAME_PATH, *_READS, *_EXISTS, *_SEARCHES, *_SPEAKS, *_AFFIXES)
_FAILS = re.compile(r"^raise (?!SystemExit\(0)|exit\([^0)]|\bfail\(|(error|failure)s\.append")
_NOT_THE_WORK = re.compile(r"environ|pragma|information_schema|headers", re.I)
_MOST_VALUES = 20


def python_needs(module: Module, tests_dir: str) -> Iterator[Need]:
    if module.tree:
        yield from _Reader(module, module.tree, tests_dir).needs()


def on_the_way_to_a_pass(module: Module, nodes: list[ast.Name]) -> list[ast.Name]:
    return list(filter(_Reader(module, module.tree, "").is_required, nodes)) if module.tree else []


class _Reader:
    def __init__(self, module: Module, tree: ast.Module, tests_dir: str) -> None:
        self._module = module
        self._file = tests_dir + module.name.removeprefix("tests")
        self._nodes = list(ast.walk(tree))
        self._parents = {c: node for node in self._nodes for c in ast.iter_child_nodes(node)}
        self._bound: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self._imported: dict[str, str] = {}
        self._taken: dict[str, str] = {}
        for node in self._nodes:
            match node:
                case ast.ImportFrom(str(source), names):
                    self._taken |= {alias.asname or alias.name: source for alias in names}
                case ast.Assign([ast.Name(name)], value) | ast.For(ast.Name(name), value):
                    self._bound[name].append(value)
                case ast.Import(names):
                    self._imported |= {alias.asname or alias.name: alias.name for alias in names}

    def needs(self) -> Iterator[Need]:
        for node in self._nodes:
            if not isinstance(node, ast.stmt | ast.expr):
                continue
            place = self._module.place(node)
            yield from (Need("input", value, place) for value in self._supplied(node))
            found = [Need(kind, value, place) for kind, value in self._demands(node)]
            found += self._imports(node, place)
            if found and self._module.certain and self.is_required(node):
                yield from found

    def _imports(self, node: ast.AST, place: str) -> list[Need]:
        match node:
            case ast.Import(names):
                modules, taken = [alias.name for alias in names], []
            case ast.ImportFrom(str(module), names, 0):
                modules, taken = [module], [alias.name for alias in names if alias.name != "*"]
            case ast.Attribute(ast.Name(name), attribute, ast.Load()) if name in self._imported:
                return [Need("name", attribute, place, self._imported[name].partition(".")[0])]
            case ast.Call(ast.Attribute(_, method)):
                return [Need("name", method, place)]
            case _:
                return []
        tops = [module.partition(".")[0] for module in modules]
        tops = [top for top in tops if top not in sys.stdlib_module_names]
        return [Need("module", top, place) for top in tops] + [
            Need("name", name, place, top) for top in tops for name in taken
        ]

    def _demands(self, node: ast.AST) -> Iterator[tuple[Kind, str]]:
        match node:
            case ast.Call():
                yield from self._call_demands(node)
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]):
                if self._is_asserted(node, isinstance(op, ast.In)):
                    yield from self._expected(left, right)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
                if self._is_asserted(node, isinstance(op, ast.Eq)):
                    yield from (*self._expected(left, right), *self._expected(right, left))
            case ast.Subscript(owner, ast.Constant(str(key)), ast.Load()):
                if not _NOT_THE_WORK.search(ast.unparse(owner)):
                    yield "key", key
            case ast.List(items) if self._is_command(node):
                words = [value for item in items for value in self._values(item)]
                scripts = [word for word in words[:2] if word.endswith((".py", ".sh", ".js"))]
                yield from (("path", script) for script in scripts[:1] if is_file_name(script))
                yield from (
                    ("option", w.partition("=")[0]) for w in words if scripts and w[:2] == "--"
                )

    def _call_demands(self, call: ast.Call) -> Iterator[tuple[Kind, str]]:
        name = _called(call)
        reads = name in _READS and not _writes(call)
        if reads or (name in _EXISTS and self._is_asserted(call)):
            receiver = self._values(call.func.value) if isinstance(call.func, ast.Attribute) else []
            paths = receiver or [value for arg in call.args[:1] for value in self._values(arg)]
            yield from (("path", path) for path in paths)
        patterns = [keyword.value for keyword in call.keywords if keyword.arg == "match"]
        if self._is_asserted(call):
            patterns += call.args[:1] if name in _SEARCHES else []
            if name in _AFFIXES:
                yield from (("text", v) for arg in call.args[:1] for v in self._values(arg)[:1])
        elif name in ("assertIn", "assertEqual") and len(call.args) > 1:
            first, second = call.args[:2]
            yield from (*self._expected(first, second), *self._expected(second, first))
        for pattern in (value for node in patterns for value in self._values(node)):
            yield from (("text", part) for part in literal_parts(pattern))

    def _expected(self, wanted: ast.expr, actual: ast.expr) -> Iterator[tuple[Kind, str]]:
        if isinstance(actual, ast.Name):
            actual = self._bound.get(actual.id, [actual])[-1]
        is_result = any(
            isinstance(node, ast.Call) and node.args and self._is_imported_work(node.func)
            for node in ast.walk(actual)
        )
        yield from (("result" if is_result else "text", value) for value in self._values(wanted))
        match wanted:
            case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(name))]):
                given = isinstance(actual, ast.Constant) and actual.value is not None
                if given and not _NOT_THE_WORK.search(ast.unparse(owner)):
                    yield "key", name
        if isinstance(wanted, ast.Dict):
            yield from (("key", v) for key in wanted.keys if key for v in self._values(key))

    def _is_imported_work(self, function: ast.expr) -> bool:
        module = self._imported.get(ast.unparse(function).partition(".")[0]) or self._taken.get(
            ast.unparse(function)
        )
        return bool(module) and str(module).partition(".")[0] not in sys.stdlib_module_names

    def _supplied(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Call):
            yield from (keyword.arg for keyword in node.keywords if keyword.arg)
        if isinstance(node, ast.Dict) and not isinstance(self._parents[node], ast.Compare):
            given: list[ast.expr] = [node]
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            given = [node.slice]
        elif not isinstance(node, ast.Call):
            return
        elif _called(node) == "print" and not self._module.in_file:
            # The script around this code may be looking for it.
            given = node.args
        elif _writes(node) or _called(node).startswith(("write", "mkdir", "touch")):
            given = [*node.args, getattr(node.func, "value", node.func)]
        elif _called(node).startswith("assert") or _called(node) in _SUPPLY_NOTHING:
            return
        else:
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
        for part in given:
            yield from self._constants(part)

    def _constants(self, node: ast.AST, depth: int = 0) -> Iterator[str]:
        """Every string that goes into an expression, but for those that another call takes."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.value if isinstance(node.value, str) else node.value.decode(errors="replace")
        elif isinstance(node, ast.Name) and depth < 3:
            for value in self._bound.get(node.id, ())[:_MOST_VALUES]:
                yield from self._constants(value, depth + 1)
        elif not isinstance(node, ast.Call) or _called(node) in (*_JOINS, *_SAME_PATH):
            demanded = {value for _, value in self._demands(node)} if self._is_command(node) else ()
            for child in ast.iter_child_nodes(node):
                yield from (v for v in self._constants(child, depth) if v not in demanded)

    def _values(self, node: ast.expr, depth: int = 0) -> list[str]:
        """The strings or paths that an expression may be. None, if that is not plain to see."""
        if depth > 12:
            return []
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name("__file__"):
                return [self._file] if self._module.in_file else []
            case ast.Name(name) if len(self._bound.get(name, ())) == 1:
                bound = self._bound[name][0]
                is_loop = isinstance(self._parents[bound], ast.For)
                if not is_loop:
                    return self._values(bound, depth + 1)
                if isinstance(bound, ast.Name) and len(self._bound.get(bound.id, ())) == 1:
                    bound = self._bound[bound.id][0]
                items = getattr(bound, "elts", [])[:_MOST_VALUES]
                return [value for item in items for value in self._values(item, depth + 1)]
            case ast.Attribute(inner, "parent") | ast.Call(ast.Attribute(_, "dirname"), [inner]):
                return [posixpath.dirname(path) for path in self._values(inner, depth + 1)]
            case ast.Call(func, [_, fallback]) if re.search("environ|getenv", ast.unparse(func)):
                return self._values(fallback, depth + 1)
            case ast.BinOp(left, ast.Div(), right):
                return self._joined([left, right], depth)
            case ast.Call(ast.Attribute(ast.Name("Path" | "os"), "cwd" | "getcwd")):
                return ["."]
            case ast.Call(func, args) if _called(node) in (*_JOINS, *_SAME_PATH):
                owner = getattr(func, "value", None)
                is_method = _called(node) in ("joinpath", "resolve", "absolute")
                return self._joined([owner, *args] if owner and is_method else args, depth)
        return []

    def _joined(self, parts: list[ast.expr], depth: int) -> list[str]:
        paths = [""] if parts else []
        for part in parts:
            ends = self._values(part, depth + 1)
            paths = [posixpath.join(start, end) for start in paths for end in ends][:_MOST_VALUES]
        return paths

    def _is_command(self, node: ast.AST) -> bool:
        call = self._parents.get(node)
        runners = ("run", "check_output", "check_call", "Popen")
        return (
            isinstance(node, ast.List) and isinstance(call, ast.Call) and _called(call) in runners
        )

    def _is_asserted(self, node: ast.AST, wanted: bool = True) -> bool:
        """Whether the test fails unless the expression has the wanted truth value."""
        match parent := self._parents[node]:
            case ast.UnaryOp(ast.Not()):
                return self._is_asserted(parent, not wanted)
            case ast.BoolOp(op):
                return isinstance(op, ast.And) == wanted and self._is_asserted(parent, wanted)
            case ast.Call():
                return _called(parent) == ("assertTrue" if wanted else "assertFalse")
            case ast.If(test, body) if node is test:
                return not wanted and bool(_FAILS.search(ast.unparse(body[-1])))
        return wanted and isinstance(parent, ast.Assert) and node is parent.test

    def is_required(self, node: ast.AST) -> bool:
        """Not in a branch, an alternative, a message, or a test that may be skipped."""
        while parent := self._parents.get(node):
            match parent:
                case ast.If(test) if node is not test and "__name__" not in ast.unparse(test):
                    return False
                case ast.Try() | ast.IfExp() | ast.Match():
                    return False
                case ast.BoolOp(ast.Or()) if not self._is_asserted(parent, False):
                    return False
                case ast.Assert(msg=message) if node is message:
                    return False
                case ast.With(items) if node not in items:
                    if any(word in ast.unparse(items[0]) for word in ("raises", "suppress")):
                        return False
                case ast.FunctionDef(decorator_list=marks) | ast.ClassDef(decorator_list=marks):
                    if any(word in ast.unparse(m) for m in marks for word in ("skip", "xfail")):
                        return False
            node = parent
        return True


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _writes(call: ast.Call) -> bool:
    modes = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return _called(call) == "open" and any(
        isinstance(mode, ast.Constant) and str(mode.value).strip("bt+") in ("w", "a", "x")
        for mode in modes
    )
