"""Check a parsed file against its model, and word each fault for the file's author."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.tasks.settings import MAX_EPOCHS, MAX_SECONDS


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


M = TypeVar("M", bound=Table)


def _not_boolean(value: Any) -> Any:
    # Pydantic would read `epochs = true` as 1.
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _plain(text: str) -> str:
    if "\0" in text:
        raise ValueError("should hold no NUL character")
    if not text.strip():
        raise ValueError("should not be empty")
    return text


def _absolute(path: str) -> str:
    if not path.startswith("/") or ".." in path.split("/"):
        raise ValueError("should be an absolute path in the sandbox, such as /workspace")
    return path.rstrip("/") or "/"


Text = Annotated[str, AfterValidator(_plain)]
SandboxPath = Annotated[Text, AfterValidator(_absolute)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Epochs = Annotated[int, Field(ge=1, le=MAX_EPOCHS), BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]


def validate(model: type[M], data: Any, path: Path) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [
            Problem(path, _cause(model, detail), _place(detail["loc"])) for detail in error.errors()
        ]
        raise BadInput(*problems) from error


def _place(location: tuple[int | str, ...]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def _cause(model: type[Table], detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        return "unknown key" + _suggestion(model, detail["loc"])
    if detail["type"] == "missing":
        return "is missing"
    message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if detail["type"] == "model_type":
        message = "should be a table of keys and values"
    elif detail["type"] == "tuple_type":
        message = "should be a list"
    return f"{message.split(', unable to parse')[0]}, not {reprlib.repr(detail['input'])}"


def _suggestion(model: type[Table], location: tuple[int | str, ...]) -> str:
    *parents, key = (part for part in location if isinstance(part, str))
    known = list(_keys(model))
    siblings = [path[-1] for path in known if list(path[:-1]) == parents]
    elsewhere = [".".join(path) for path in known if path[-1] == key]
    if elsewhere:
        return f"; did you mean {elsewhere[0]!r}?"
    return did_you_mean(key, siblings) or f"; the keys here are {', '.join(siblings)}"


def _keys(annotation: Any, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path of every key in a model, through optional values and lists."""
    if isinstance(annotation, type) and issubclass(annotation, Table):
        for name, field in annotation.model_fields.items():
            path = (*parents, field.alias or name)
            yield path
            yield from _keys(field.annotation, path)
    for argument in get_args(annotation):
        yield from _keys(argument, parents)
