"""The command line: parse, call, print. Commands import what they need only when they run."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from inspect_coco.errors import BadInput, CocoError

COMMANDS = (
    *("run", "idd-check", "check", "scaffold", "triggers"),
    *("report", "compare", "shell", "doctor"),
)
BAD_INPUT, UNMEASURED = 2, 3
_OBJECTS_BETWEEN_COLLECTIONS = 30_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CocoError as error:
            from inspect_coco.text import printable

            click.echo(printable(str(error)), err=True)
            raise SystemExit(BAD_INPUT if isinstance(error, BadInput) else UNMEASURED) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise SystemExit(UNMEASURED) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="inspect-coco", prog_name="inspect-coco")
def main() -> None:
    """Find out whether a coding agent's skill works every time, whether it helps, and why not.

    Exit codes: 0 success; 1 a gate failed, or no task was found; 2 bad usage or a bad file;
    3 something could not be measured.
    """
    # Nearly all that the libraries allocate as they load lives to the end. At the collector's
    # usual pace, and once more at exit, going over it is a fifth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A name or a test's output that the terminal cannot encode must not end the command.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    if os.path.isfile(".env"):
        _load_dotenv()
    # Inspect would load a .env from any folder above this one, and draw its own display.
    os.environ.update(PYTHON_DOTENV_DISABLED="1", INSPECT_DISPLAY="none")
    # Pydantic would read every installed package's entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def _load_dotenv() -> None:
    import io
    from pathlib import Path

    from dotenv import load_dotenv

    from inspect_coco.text import read_text

    load_dotenv(stream=io.StringIO(read_text(Path(".env")), newline=None))
