"""Lay out skills and plugins on disk."""

import json


def skill(name, description="Does one thing.", body="Do it.\n"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def write(root, files):
    """Each value is text, bytes, or data to save as JSON."""
    for name, content in files.items():
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root
