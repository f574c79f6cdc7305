"""The line-up of a run: each family that an experiment names, with the settings it will try."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from gbscratch.data.dataset import Dataset
from gbscratch.errors import InputError, suggest
from gbscratch.families.base import Booster, Family
from gbscratch.families.baseline import Baseline
from gbscratch.families.estimator import EstimatorFamily
from gbscratch.families.registry import (
    BUILT_IN,
    DEFAULT_FAMILIES,
    family_in_file,
    family_named,
    family_names,
    require_family,
)
from gbscratch.protocol.documents import locate, validate
from gbscratch.protocol.experiment import Experiment
from gbscratch.protocol.protocol import Dimension, FamilySpec, Protocol, Setting, Tuning
from gbscratch.runner.fingerprint import fingerprint

Grid = dict[str, list[Any]]
Space = dict[str, Dimension]

MOST_CELLS = 1_000
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")  # it also names files and folders


@dataclass(frozen=True, eq=False)
class Entrant:
    """A family in one run."""

    family: Family
    start: Setting
    search: Grid
    """The grid to walk."""
    space: Space
    """What TPE searches. If there is any, there is no grid."""
    code: dict[str, str]
    """The fingerprint of all the code that its fits run."""
    skipped: str | None
    """Why it cannot take part, if it cannot."""

    @property
    def name(self) -> str:
        """The name of its row in the leaderboard."""
        return self.family.name

    @property
    def is_baseline(self) -> bool:
        """Whether it is the constant, whose search only picks the one that suits the metric."""
        return isinstance(self.family, Baseline)


@dataclass(frozen=True)
class _Layer:
    """One table of settings, and how to open a message about one of its keys."""

    spec: Tuning
    table: str
    locate: Callable[[str], str]

    def where(self, key: str = "") -> str:
        return self.locate(f"{self.table}.{key}".strip("."))


def line_up(experiment: Experiment, protocol: Protocol, dataset: Dataset) -> tuple[Entrant, ...]:
    """Finds every family, and checks every name and parameter."""
    layers: dict[str, list[_Layer]] = {}
    for tables, locator in (
        (protocol.family, partial(locate, protocol.origin)),
        (experiment.family, experiment.where),
    ):
        for name, spec in tables.items():
            earlier = [] if spec.defines_family else layers.get(name, [])
            layers[name] = [*earlier, _Layer(spec, f"family.{name}", locator)]
    defined = [name for name, stack in layers.items() if _definition(stack)]

    where = experiment.where("families")
    known = [*family_names(), *defined]
    entrants: dict[str, Entrant] = {}
    for entry in experiment.families or dict.fromkeys([*DEFAULT_FAMILIES, *defined]):
        if isinstance(entry, str) and not entry.endswith(".py") and entry not in known:
            raise InputError(f'{where}there is no family "{entry}". {suggest(entry, known)}')
        family, file = _find(entry, layers, dataset, where)
        own = layers.get(family.name, [])
        _require_usable(family, entrants, own[0].where() if _definition(own) else where)
        entrants[family.name] = _enter(family, file, own, protocol, dataset)

    known += entrants
    for name, stack in layers.items():
        if name not in known:
            raise InputError(
                f'{stack[0].where()}there is no family "{name}". {suggest(name, known)} '
                "A new family needs the key estimator or file."
            )
    return tuple(entrants.values())


def _require_usable(family: Family, taken: Iterable[str], where: str) -> None:
    name = family.name
    if not NAME.fullmatch(name):
        raise InputError(f'{where}"{name}" cannot name a family. Use letters, digits, _ and -.')
    if BUILT_IN.get(name, type(family)) is not type(family):
        raise InputError(f'{where}"{name}" is the name of a built-in family. Rename yours.')
    if name.lower() in map(str.lower, taken):
        raise InputError(f'{where}two families are named "{name}". Drop or rename one.')
    try:
        cloudpickle.dumps(family)
    except Exception as error:
        raise InputError(
            f"{where}{name} cannot be sent to a worker ({error}). Create that object inside `fit`."
        ) from error


def _definition(stack: list[_Layer]) -> FamilySpec | None:
    first = stack[0].spec if stack else None
    return first if isinstance(first, FamilySpec) and first.defines_family else None


def _find(
    entry: str | type, layers: dict[str, list[_Layer]], dataset: Dataset, where: str
) -> tuple[Family, Path | None]:
    """The family for this data set, and the plug-in file that it came from, if any."""
    size, file = (dataset.task, len(dataset.y)), None
    if not isinstance(entry, str):
        family = require_family(entry, where)(*size)
        name = getattr(family, "name", entry.__name__.lower())
    elif spec := _definition(layers.get(entry, [])):
        name, layer = entry, layers[entry][0]
        if spec.estimator and spec.file:
            raise InputError(f"{layer.where()}it has both estimator and file. Keep one.")
        if spec.file:
            file = Path(spec.file)
            family = family_in_file(file, layer.where("file"))(*size)
        else:
            try:
                family = EstimatorFamily(*size, str(spec.estimator))
            except Exception as error:
                raise InputError(
                    f'{layer.where("estimator")}cannot use "{spec.estimator}": {error}. Name an '
                    'installed scikit-learn estimator as "module:Class".'
                ) from error
    elif entry.endswith(".py"):
        file = Path(entry)
        family = family_in_file(file, where)(*size)
        name = getattr(family, "name", file.stem)
    else:
        family, name = family_named(entry, where)(*size), entry
    family.name = name
    return family, file


def _enter(
    family: Family, file: Path | None, layers: list[_Layer], protocol: Protocol, dataset: Dataset
) -> Entrant:
    """Lays the family's settings over each other: `[boosters]`, its own, then each `layers`."""
    source = str(file or type(family).__name__)
    declared = {"start": family.start or {}, "search": family.search, "space": family.space}
    own = validate(FamilySpec, declared | {"simplicity": family.simplicity}, source)
    layers = [_Layer(own, "", partial(locate, source)), *layers]
    if isinstance(family, Booster):
        for index, layer in enumerate(layers):
            if layer.spec is protocol.family.get(family.name):
                layers[index] = replace(layer, spec=protocol.get_booster_spec(family.name))
        layers.insert(0, _Layer(protocol.boosters, "boosters", partial(locate, protocol.origin)))

    skipped = None
    if dataset.task not in family.tasks:
        skipped = f"It does not do {dataset.task} tasks."
    elif dataset.weights is not None and not family.takes_weights:
        skipped = "It does not take row weights."

    for layer in layers:
        if not skipped:
            _check(family, layer)
        traits = layer.spec.model_dump(include={"standardise", "simplicity"}, exclude_none=True)
        for trait, value in traits.items():
            setattr(family, trait, value)
    start, search, space = _merge(layer.spec for layer in layers)
    if isinstance(family, Baseline) or protocol.search == "grid":
        space = {}
    elif protocol.search == "tpe":
        search, space = _within_budget(space or dict(search), protocol.tpe.trials)
    else:
        search, space = {}, {}
        if protocol.search == "untuned":
            start, family.untuned = own.start, True
            family.stops_early &= not isinstance(family, Booster)
    return Entrant(family, start, search, space, fingerprint(family, file), skipped)


def _merge(specs: Iterable[Tuning]) -> tuple[Setting, Grid, Space]:
    """The start, grid and space that they leave. A new grid also sets aside the space so far."""
    start: Setting = {}
    search: Grid = {}
    space: Space = {}
    for spec in specs:
        start |= spec.start
        if spec.search is not None:
            search, space = spec.search, {}
        space |= spec.space or {}
    return start, search, space


def _within_budget(space: Space, trials: int) -> tuple[Grid, Space]:
    """A space of fewer cells than there are trials is walked as a grid: TPE would repeat itself."""
    grid = {name: values for name, values in space.items() if isinstance(values, list)}
    small = len(grid) == len(space) and math.prod(map(len, grid.values())) < trials
    return (grid, {}) if small else ({}, space)


def _check(family: Family, layer: _Layer) -> None:
    search = layer.spec.search or {}
    if (cells := math.prod(map(len, search.values()))) > MOST_CELLS:
        raise InputError(
            f"{layer.where('search')}the grid has {cells:,} cells, and the limit is "
            f"{MOST_CELLS:,}. Search fewer values."
        )
    # An engine that will not load fails its own fits, with the reason, and stops no other family.
    with suppress(ImportError, OSError):
        for table in ("start", "search", "space"):
            for name in getattr(layer.spec, table) or ():
                if name not in family.parameters():
                    raise InputError(
                        f"{layer.where(f'{table}.{name}')}{family.name} has no parameter "
                        f'"{name}". {suggest(name, family.parameters())}'
                    )
