import pytest
from click.testing import CliRunner

from inspect_coco.cli import main
from inspect_coco.results.records import Cause, Change, EpochDetail
from support import logs
from support.cli import Result

MARKUP = (
    '<script>window.hit=1</script><img src=x onerror="window.hit=1">]]> | ``` [a](http://a) '
    "**b** [red]c[/red] {{ 7*7 }} &amp; @team \x1b[31m\x1b]0;title\x07\x00\x08\r\u202e é 日本"
)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line in this process, which spares the import of Inspect."""
    monkeypatch.chdir(tmp_path)
    restored = {"PYTHON_DOTENV_DISABLED": None, "INSPECT_DISPLAY": None, "COLUMNS": "80"}

    def call(*arguments):
        done = CliRunner(env=restored).invoke(main, [*map(str, arguments)], catch_exceptions=False)
        return Result(done.exit_code, done.stdout, done.stderr)

    return call


@pytest.fixture
def marked_up():
    """An arm with markup and control codes in every field that holds someone's text."""
    change = Change(path=MARKUP, status="added", diff=f"+{MARKUP}\n")
    text_fields = ("test_output", "agent_stderr", "teardown_output")
    return logs.arm(
        MARKUP,
        "PFE",
        name=MARKUP,
        suite=MARKUP,
        model=MARKUP,
        causes=(Cause(code="weak_test", message=MARKUP, next_step=MARKUP, evidence=(MARKUP,)),),
        record={
            "reason": MARKUP,
            "failed_checks": (MARKUP,),
            "labels": ("crashed",),
            "teardown_failed": True,
        },
        detail=EpochDetail(changes=(change,), **dict.fromkeys(text_fields, f"```\n{MARKUP}\n```")),
    )
