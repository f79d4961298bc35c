"""With no solution, what the test's code and an untouched sandbox show."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.checks.code import Module
from inspect_coco.checks.needs_python import python_needs
from inspect_coco.checks.shell import Script
from support.checks import codes, prove
from support.cli import SOLVE, make_task, write

ASK = "Write the total to out.txt."
LIB = "Write lib.py with a function add(a, b)."
GATE = "[ -f out.txt ] || exit 1\n"


def python(code):
    """Behind a gate, so that only reading the code can show anything."""
    return f"{GATE}pytest tests/test_it.py", {"tests/test_it.py": code}


# The evidence or None, the instruction, the test, and other files.
BROKEN = {
    "bash-syntax": ("test.sh: line 2", ASK, GATE + "if then", {}),
    "crlf-and-bom": (
        "sh:2: shunit2",
        ASK,
        f"\ufeff{GATE}shunit2 tests\n".replace("\n", "\r\n"),
        {},
    ),
    "python-syntax": ("test_it.py: line 1", ASK, *python("def test(:")),
    "guarded-runner": (
        "sh:1: shunit2",
        ASK,
        "command -v shunit2 >/dev/null || exit 1\nshunit2 tests",
        {},
    ),
    "import": ("py:2: No module named 'nose2'", ASK, *python("import os\nimport nose2")),
    "no-tests": ("nothing to collect", ASK, *python("def check(): pass")),
    "lost-file": ("tests/want.txt", ASK, "diff tests/want.txt out.txt", {}),
    "excuse-command": (None, "Install a command named tally.", "tally", {}),
    "excuse-runner": (None, "Install shunit2.", "shunit2 --version", {}),
    "excuse-module": (None, f"{LIB} {ASK}", *python("from lib import add\ndef test(): add()")),
    "excuse-fallback": (None, ASK, f"shunit2 --version || true\nfiglet hi\n{GATE}", {}),
    "excuse-probe": (None, ASK, f"if command -v shunit2; then shunit2 tests; fi\n{GATE}", {}),
    "excuse-function": (None, ASK, "verify() { test -s out.txt; }\nverify", {}),
    "excuse-try": (None, ASK, *python("try: import nose2\nexcept: pass\ndef test(): pass")),
    "format-is-no-excuse": ("'toml'", f"{ASK} TOML, as in a.toml.", *python("import toml")),
    "excuse-mention": (None, f"{ASK} Use polars.", *python("import polars\ndef test(): pass")),
    "excuse-failing-branch": (None, ASK, "set -e\nif [ ! -f out.txt ]; then die; fi", {}),
    "excuse-failing-handler": (
        None,
        ASK,
        "pytest tests",
        {"tests/test_it.py": "def test():\n try: open('out.txt')\n except: pytest.fail()"},
    ),
    "excuse-fixture": (None, ASK, f"{GATE}pytest", {"tests/data/test_bad.py": "("}),
}
HIDDEN = {
    "path": ("sh:2: the path 'dist/sum.csv'", ASK, 'D=dist\n[[ -s "$D/sum.csv" ]]', {}),
    "loop": ("'ledger.md'", ASK, "for f in out.txt ledger.md; do [ -f $f ] || exit 1; done", {}),
    "text": ("'Run complete'", ASK, "if ! grep -q 'Run complete' out.txt; then exit 1; fi", {}),
    "jq-key": ("'grand_sum'", ASK, "[ -f out.txt ] && jq .grand_sum out.txt", {}),
    "name": ("py:1: the name 'plus'", f"{LIB} {ASK}", *python("from lib import plus as test")),
    "key": ("'net_sum'", ASK, *python("def test(): assert load('out.txt')['net_sum']")),
    "heredoc": ("sh:3: the path 'z.md'", ASK, f"{GATE}python - <<'E'\nopen('z.md')\nE", {}),
    "beside-capitals": ("'ledger.md'", "Read README.md.", "test -f ledger.md", {}),
    "label": (
        "'GRAND_SUM=3'",
        ASK,
        "grep -q GRAND_SUM=3 out.txt",
        {"solution/solve.sh": "echo GRAND_SUM=$((1 + 2)) >out.txt"},
    ),
    "beside-a-computed-answer": (
        "'zanzibar'",
        "Find the least of in.txt, for out.txt.",
        "grep -q zanzibar out.txt",
        {"starter/in.txt": "1", "solution/solve.sh": "(sort in.txt; echo zanzibar) >out.txt"},
    ),
    "method": (
        "the name 'credit'",
        "Write a class Bank in lib.py.",
        "python -c 'from lib import Bank; Bank().credit()'",
        {"solution/solve.sh": "printf 'class Bank:\\n def credit(self): pass' >lib.py"},
    ),
    "silent-vocabulary": (
        None,
        "Make site.conf forward requests.",
        "grep -q proxy_pass site.conf",
        {"solution/solve.sh": "echo 'proxy_pass app;' >site.conf"},
    ),
    "silent-written-in": (
        None,
        "Write in.txt backwards to out.txt.",
        "grep -q 'god der' out.txt",
        {"starter/in.txt": "red dog", "solution/solve.sh": "echo god der >out.txt"},
    ),
    "silent-respelt": (
        None,
        f"Use snake case in lib.py. {ASK}",
        f"{GATE}python -c 'from lib import get_user'",
        {"starter/lib.py": "def getUser(): pass"},
    ),
    "silent-number": (None, ASK, "grep -qx 1234.50 out.txt", {}),
    "silent-forbidden": (None, ASK, f"{GATE}! grep -q 'Run failed' out.txt", {}),
    "silent-either": (None, ASK, "[ -f out.txt ] || [ -f ledger.md ]", {}),
    "silent-starter": (None, ASK, "test -f ledger.md", {"starter/TODO": "Make ledger.md"}),
    "silent-set-up": (None, ASK, "test -f ledger.md", {"setup.sh": "echo led{ger.md,} >TODO"}),
    "silent-own-file": (None, ASK, f"{GATE}sort out.txt >sorted.csv\ntest -s sorted.csv", {}),
    "silent-pattern": (None, "Write <city>.json for each.", "test -f oslo.json", {}),
    "silent-sql": (None, ASK, "grep -qi 'ROW_NUMBER() OVER' out.txt", {}),
    "silent-input": (None, ASK, *python("def test(): assert f('job done')['job'] == 'JOB DONE'")),
}
CASES = {name: ("broken_test", *case) for name, case in BROKEN.items()}
CASES |= {name: ("hidden_requirement", *case) for name, case in HIDDEN.items()}


@pytest.fixture(scope="module")
def proofs(tmp_path_factory, embedded):
    folder = tmp_path_factory.mktemp("reading")
    for name, (_, _, instruction, test, files) in CASES.items():
        make_task(folder / name, instruction, test.encode(), files=files)
    return prove(folder, embedded)


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_placed_and_a_sound_test_is_left_alone(proofs, name):
    code, evidence = CASES[name][:2]
    assert codes(proofs[name]) == ([code] if evidence else [])
    if evidence:
        assert evidence in proofs[name].causes[0].evidence[0]


def test_a_solution_may_call_its_skill(tmp_path, embedded):
    write(tmp_path, {"house/SKILL.md": "Run go.sh.", "house/go.sh": SOLVE})
    solution = 'bash "$INSPECT_COCO_SKILLS_DIR/house/go.sh"'
    make_task(tmp_path / "t", files={"solution/solve.sh": solution})
    proof = prove(tmp_path / "t", embedded, skills=[tmp_path / "house"])["t"]
    assert (codes(proof), proof.solved) == ([], (2, 2))


BASH = st.sampled_from(
    [
        "if",
        "then",
        "else",
        "elif",
        "fi",
        "[",
        "]",
        "[[",
        "]]",
        "!",
        "&&",
        "||",
        "|",
        ";",
        "(",
        ")",
        "{",
        "}",
        "$(",
        '"',
        "'",
        "<<E",
        "E",
        "\n",
        ">",
        "<",
        "x=1",
        "$x",
        "-f",
        "grep",
        "for",
        "in",
        "do",
        "done",
        "while",
        "exit",
        "1",
        "timeout",
        "é",
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(BASH, max_size=25).map(" ".join))
def test_any_script_can_be_read(text):
    for call in Script("test.sh", text, {"0/..": "tests"}).calls:
        assert call.words
        assert 1 <= call.line <= text.count("\n") + 1


def test_names_that_refer_to_each_other_end():
    module = Module("tests/t.py", "a = b / a\nb = a / b\nopen(a)\nopen('x.txt')")
    assert [need.value for need in python_needs(module, "/tests")] == ["x.txt"]
