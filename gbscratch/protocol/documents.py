"""Reads and validates TOML documents, with errors that name the file and the key."""

import tomllib
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from gbscratch.data.sources import without_logins
from gbscratch.errors import InputError, suggest


class Section(BaseModel):
    """A table of a document. A key that it does not know is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


SectionType = TypeVar("SectionType", bound=BaseModel)


def read_toml(file: Traversable) -> dict[str, Any]:
    """The tables of a TOML file."""
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML: {error}. Mend it there.") from error


def locate(origin: str | None, key: str) -> str:
    """The opening of a message about `key`, which came from the file `origin` or from a caller."""
    return f'{origin}, key "{key}": ' if origin else f'Option "{key.removeprefix("data.")}": '


def validate(
    kind: type[SectionType], content: dict[str, Any], origin: str | None, also: Sequence[str] = ()
) -> SectionType:
    """`content` as a `kind`, or an InputError about its first fault.

    `also` are the top-level keys that the caller has dealt with.
    """
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and is the better thing to report.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        *parents, key = fault["loc"]
        if fault["type"] == "extra_forbidden":
            keys = [*_keys_under(kind, parents), *(() if parents else also)]
            problem = f"there is no such key. {suggest(key, keys)}"
        elif fault["type"] == "missing":
            problem = 'it is missing. Add it, or inherit it with extends = "standard".'
        else:
            cause = fault["msg"].removeprefix("Value error, ")
            problem = f"{without_logins(repr(fault['input']))} will not do. {cause}."
        raise InputError(locate(origin, ".".join(map(str, fault["loc"]))) + problem) from None


def _keys_under(kind: Any, path: Sequence[int | str]) -> list[str]:
    for key in path:
        # A list of sections, a dictionary of them such as [family.NAME], or a section.
        if members := get_args(kind):
            kind = members[0 if isinstance(key, int) else -1]
        else:
            kind = kind.model_fields[key].annotation
    return [name for name, field in kind.model_fields.items() if not field.exclude]
