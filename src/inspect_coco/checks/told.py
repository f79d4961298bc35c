"""Whether an agent could know a name or a string from what it is given."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

# Capitals are a blank only beside fixed text: README.md does not stand for every Markdown file.
_PLACEHOLDER = re.compile(
    r"<[^<>\s]+>|\$?\{[^{}\s]*\}|\$\w+|\*+|\[\w+\]|[NXY]{2,}|\b(?:NAME|ID|DATE|MM|DD)\b"
    r"|(?<=[a-z][_-])[A-Z]+|[A-Z]+(?=[_-][a-z])"
)
_CONVENTIONAL = re.compile(
    r"(readme|license|changelog|contributing|skill|requirements|setup|pyproject|package(-lock)?|"
    r"tsconfig|index|main|__init__|__main__|conftest|dbt_project|profiles|(docker-)?compose|cargo|"
    r"go|pom|manifest|snowflake|plugin)\.\w+|\..*|a\.out|"
    r"\w+file|workflows|node_modules|bin|dist|target"
)


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def words_of(text: str) -> list[str]:
    """In lower case, with identifiers taken apart and plurals made singular."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.replace("\\n", " ").replace("\\t", " "))
    return [word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", spaced.lower())]


def _respelt(name: str, text: str) -> bool:
    return bool(re.search(r"s?[\W_]{0,3}".join(map(re.escape, words_of(name))), text))


class Told:
    """`prose` is the instruction and the skills; `data` is what lies in the workspace."""

    def __init__(self, prose: str, data: str) -> None:
        self._prose = prose
        self._cased_data = data
        self._data = data.lower()
        self.text = f"{prose.lower()}\n{self._data}"

    @cached_property
    def words(self) -> set[str]:
        return {*words_of(f"{self._prose}\n{self._cased_data}"), *words_of(self.text)}

    def has(self, text: str) -> bool:
        return text.lower() in self.text

    def names(self, tool: str) -> bool:
        """Neither "a YAML file" nor `app.yaml` names the module `yaml`."""
        pattern = rf"(?<![\w.-]){re.escape(tool)}(?![\w-])"
        return bool(re.search(pattern, f"{self._prose}\n{self._cased_data}"))

    def has_name(self, name: str) -> bool:
        """`total_cost` counts as given by "the total cost"."""
        return self.has(name) or _respelt(name, self.text)

    def has_identifier(self, name: str) -> bool:
        """Code's `getUser` gives `get_user`, but a description does not fix a function's name."""
        return self.has(name) or _respelt(name, self._data)

    def has_path(self, path: str) -> bool:
        *folders, name = path.lower().split("/")
        if any(folder.startswith(".") for folder in folders):
            return True
        return self._has_file(name) and all(map(self._has_folder, folders))

    def _has_folder(self, name: str) -> bool:
        return bool(_CONVENTIONAL.fullmatch(name)) or set(words_of(name)) <= self.words

    def _has_file(self, name: str) -> bool:
        if self.has(name) or _CONVENTIONAL.fullmatch(name):
            return True
        if any(pattern.fullmatch(name) for pattern in self._patterns):
            return True
        stem, extension = posixpath.splitext(name)
        if not extension:
            return self._has_folder(name)
        if extension == ".py" and re.search(rf"`{re.escape(stem)}[`.]|module", self._prose):
            return has_word(self.text, stem)
        # A name that is worked out from the data, or from another file's name.
        parts = re.findall(r"[^\W\d_]+", stem)
        derived = [has_word(self._data, part) or f"{part}." in self._data for part in parts]
        affixes = [self.has(f"_{part}") or self.has(f"{part}_") for part in parts]
        numbered = any(map(str.isdigit, stem)) and set(words_of(stem)) <= self.words
        known = numbered or all(a or b for a, b in zip(derived, affixes, strict=True))
        return known and (self.has(extension[1:]) or extension in (".md", ".txt"))

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        """File names with a blank to fill in, such as `<region>.csv` or `part-NN.txt`."""
        names = set(re.findall(r"[\w<>{}$*\[\].-]{1,100}\.\w+", self._prose))
        pieces = [_PLACEHOLDER.split(name) for name in names]
        return [re.compile(".*".join(map(re.escape, p)), re.I) for p in pieces if 1 < len(p) < 6]
