"""Keep secret values out of everything that we store or show."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

MASK = "[secret]"
# Masking a shorter value would garble ordinary text, and so give the value away.
MIN_LENGTH = 4
_MIN_LINE = 8


class Secrets:
    """The secrets of one run. More may be added while it goes on."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._forms: list[str] = []
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        forms = {form for value in values for form in _forms(value) if len(form) >= MIN_LENGTH}
        # Longest first, or a secret that holds another would be masked only in part.
        self._forms = sorted(forms.union(self._forms), key=len, reverse=True)

    def mask(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def mask_json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        return value

    def mask_excerpt(self, text: str) -> str:
        """Mask text that was cut from a longer one, perhaps in the middle of a secret."""
        text = self.mask(text)
        for form in self._forms:
            sizes = range(min(len(form) - 1, len(text)), MIN_LENGTH - 1, -1)
            if size := next((n for n in sizes if text.startswith(form[-n:])), 0):
                text = MASK + text[size:]
            if size := next((n for n in sizes if text.endswith(form[:n])), 0):
                text = text[:-size] + MASK
        return text

    def clip(self, text: str, limit: int) -> str:
        """Mask, then keep both ends of a long text and say how much went from its middle."""
        text = self.mask(text)
        if len(text) <= limit:
            return text
        half = limit // 2
        return f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[-half:]}"


def _forms(value: str) -> Iterator[str]:
    """The value as programs commonly print it."""
    raw = value.encode(errors="surrogateescape")
    text = raw.decode(errors="replace")
    if len(text.strip()) < MIN_LENGTH:
        return
    yield from (text, text.strip(), json.dumps(text)[1:-1], repr(text)[1:-1], quote(raw, safe=""))
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield from (line for line in map(str.strip, text.splitlines()) if len(line) >= _MIN_LINE)
    if len(raw) >= _MIN_LINE:
        # Inside a longer base64 text, the value may start at any of three offsets.
        for offset in range(3):
            part = raw[offset:]
            yield base64.b64encode(part[: len(part) - len(part) % 3]).decode()
