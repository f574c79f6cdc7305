"""A Protocol says how models are judged: the splits, the stopping rule and the search."""

import json
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    FiniteFloat,
    JsonValue,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from gbscratch.errors import InputError, suggest
from gbscratch.protocol.documents import Section, locate, read_toml, validate

Setting = dict[str, Any]
"""Values for a family's parameters."""
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(gt=0, le=0.5)]


def _distinct(values: list[JsonValue]) -> list[JsonValue]:
    if len({json.dumps(value) for value in values}) < len(values):
        raise ValueError("List each value once")
    return values


Choices = Annotated[list[JsonValue], Field(min_length=1), AfterValidator(_distinct)]


class Range(Section):
    """The numbers from `low` to `high`, drawn evenly or, with `log`, evenly in their logarithm."""

    low: int | FiniteFloat
    high: int | FiniteFloat
    log: bool = False

    @property
    def whole(self) -> bool:
        """Whether it holds only whole numbers, as it does if both ends are written so."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if not self.low < self.high:
            raise ValueError("Give a low that is under high")
        if self.log and self.low <= 0:
            raise ValueError("With log, give a low above 0")
        return self


def _dimension(given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """Validates only the form that was written, so that an error speaks of that form alone."""
    if isinstance(given, dict) and (strays := given.keys() - Range.model_fields.keys()):
        stray = min(strays)
        raise ValueError(f'A range has the keys low, high and log, and no "{stray}"')
    form = Range if isinstance(given, dict | Range) else Choices
    return handler(TypeAdapter(form).validate_python(given))


Dimension = Annotated[Range | Choices, WrapValidator(_dimension)]


class Splitting(Section):
    """The share of rows held out for the test, and the number of folds among the rest."""

    test_share: Share
    folds: int = Field(ge=2, le=100)
    repeats: int = Field(default=1, ge=1, le=20)
    """How many times the folds are drawn."""


class EarlyStopping(Section):
    """When a family that trains in rounds stops, and which round it keeps."""

    max_rounds: int = Field(ge=1)
    patience: int = Field(ge=1)
    validation_share: Share
    keep: Literal["best", "engine"]


class TPE(Section):
    """The budget of a search by Optuna's tree-structured Parzen estimator."""

    trials: int = Field(default=40, ge=2, le=1000)
    """The start setting is one of them."""
    random_trials: int = Field(default=10, ge=1)
    """How many trials come before the sampler follows their scores."""
    batch: int = Field(default=4, ge=1)
    """How many trials are asked for at once, whatever the number of workers."""
    prune: bool = True
    """Whether a trial that lags on its first folds is dropped."""


class Tuning(Section):
    """A start setting, and the values to try around it."""

    start: dict[str, JsonValue] = Field(default_factory=dict)
    search: dict[str, Choices] | None = None
    space: dict[str, Dimension] | None = None


class FamilySpec(Tuning):
    """A `[family.NAME]` table. It defines a new family if it names an estimator or a file."""

    estimator: str | None = None
    file: str | None = None
    standardise: bool | None = None
    simplicity: int | None = Field(default=None, ge=0)

    @property
    def defines_family(self) -> bool:
        """Whether the table brings a new family, and does not just tune a known one."""
        return bool(self.estimator or self.file)


class Protocol(Section):
    """A protocol with everything that it inherits filled in."""

    name: str
    seed: Seed
    search: Literal["grid", "tpe", "start", "untuned"]
    splits: Splitting
    early_stopping: EarlyStopping
    tpe: TPE = TPE()
    boosters: Tuning
    family: dict[str, FamilySpec] = Field(default_factory=dict)
    origin: str = Field(exclude=True)
    superseded_parameters: dict[str, set[str]] = Field(default_factory=dict, exclude=True)
    """By family, the parameters of its `space` that were inherited before `boosters.search` was
    set. A booster does not search them; the protocol cannot tell which families are boosters."""

    def get_booster_spec(self, name: str) -> FamilySpec:
        """The `[family.NAME]` table of a booster, without its superseded `space` parameters."""
        spec, superseded = self.family[name], self.superseded_parameters.get(name, set())
        space = {key: value for key, value in (spec.space or {}).items() if key not in superseded}
        return spec.model_copy(update={"space": space})


def shipped_protocols() -> dict[str, Traversable]:
    """The protocols that come with the package, by name."""
    folder = files("gbscratch.shipped_protocols")
    found = (file for file in folder.iterdir() if file.name.endswith(".toml"))
    return {file.name.removesuffix(".toml"): file for file in sorted(found, key=str)}


def load_protocol(reference: str, where: str = "", heirs: tuple[Path, ...] = ()) -> Protocol:
    """The shipped protocol of that name, or the one in that .toml file.

    `where` opens the message if there is none; `heirs` are the files that extend this one.
    """
    path, shipped = Path(reference), shipped_protocols()
    if path.suffix != ".toml" and reference not in shipped:
        raise InputError(
            f'{where}there is no protocol "{reference}". {suggest(reference, shipped)} '
            "A protocol of your own is a file that ends in .toml."
        )
    if path.resolve() in heirs:
        raise InputError(f"{where}{reference} ends up extending itself. Break the circle.")
    origin = path.name if reference in shipped else reference
    content = anchor_family_files(read_toml(shipped.get(reference, path)), path)
    inherited, merged = None, content
    if (parent := content.pop("extends", None)) is not None:
        inherited = load_protocol(
            protocol_beside(path, str(parent)), locate(origin, "extends"), (*heirs, path.resolve())
        )
        merged = overlay(inherited.model_dump(exclude={"name"}), content)
    fields = {"name": path.stem, **merged, "origin": origin}
    protocol = validate(Protocol, fields, origin, ["extends"])
    superseded = _find_superseded_parameters(inherited, content) if inherited else {}
    return protocol.model_copy(update={"superseded_parameters": superseded})


def _find_superseded_parameters(parent: Protocol, content: dict[str, Any]) -> dict[str, set[str]]:
    """`Protocol.superseded_parameters` for the valid document `content`, which extends `parent`."""
    superseded = parent.superseded_parameters
    if "search" in content.get("boosters", {}):
        superseded = {name: set(spec.space or ()) for name, spec in parent.family.items()}
    return {
        name: parameters.difference(content.get("family", {}).get(name, {}).get("space", ()))
        for name, parameters in superseded.items()
    }


def protocol_beside(document: Path, reference: str) -> str:
    """A protocol's name as it is, or its path as seen from the document that mentions it."""
    return str(document.parent / reference) if reference.endswith(".toml") else reference


def anchor_family_files(content: dict[str, Any], document: Path) -> dict[str, Any]:
    """Rewrites each `[family.NAME] file` as seen from the document that holds it."""
    tables = content.get("family")
    for table in tables.values() if isinstance(tables, dict) else ():
        if isinstance(table, dict) and isinstance(table.get("file"), str):
            table["file"] = str(document.parent / table["file"])
    return content


def overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Merges tables key by key. A grid is one thing, and so is a range: each is replaced whole.

    A `search` grid in `above` also discards the `space` in `below`, which would take precedence.
    """
    if isinstance(above.get("search"), dict):
        below = {key: value for key, value in below.items() if key != "space"}
    merged = below | above
    for key in below.keys() & above.keys() - {"search"}:
        lower, upper = below[key], above[key]
        if isinstance(lower, dict) and isinstance(upper, dict):
            merged[key] = lower | upper if key == "space" else overlay(lower, upper)
    return merged
