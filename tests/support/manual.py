"""The manual's pages, and the commands that they show."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def shown_commands(page):
    text = page.read_text().replace("\\\n", " ")
    lines = re.findall(
        r"^(?:\$ |- run: )?(?:\.venv/bin/)?(inspect(?:-coco)? [a-z].*)$",
        "\n".join(re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)),
        re.M,
    )
    return [shlex.split(re.split(r" [>|]", line)[0], comments=True) for line in lines]


COMMANDS = [command for page in PAGES for command in shown_commands(page)]
