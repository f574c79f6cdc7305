"""An Experiment says what is judged: a table or several, some families, a protocol and a metric."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from gbscratch.data.sources import BUNDLED_PREFIX, dataset_name, is_url
from gbscratch.data.spec import DataSpec
from gbscratch.errors import InputError
from gbscratch.protocol.documents import Section, locate, read_toml, validate
from gbscratch.protocol.protocol import (
    FamilySpec,
    Protocol,
    Seed,
    anchor_family_files,
    load_protocol,
    overlay,
    protocol_beside,
)

Margin = Annotated[float, Field(ge=0, lt=1)]
"""The largest gap that does not matter: so much of a score, or this share of an error."""


class Member(DataSpec):
    """One of the `[[datasets]]` of a suite. Whatever it leaves out comes from the experiment."""

    name: str | None = None
    metric: str | None = None
    margin: Margin | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _parse_empty_string(cls, value: Any) -> Any:
        """TOML has no null, so "" stands for None, which resets an inherited option."""
        return None if value == "" else value


class Experiment(Section):
    """What to run. Whatever it leaves out comes from the protocol or from the table."""

    name: str | None = None
    protocol: str = "standard"
    families: tuple[str | type, ...] | None = Field(default=None, min_length=1)
    """Names, .py files or Family classes. None is the default ones and any new in `family`."""
    metric: str | None = None
    margin: Margin = 0.01
    seed: Seed | None = None
    data: DataSpec = DataSpec()
    datasets: tuple[Member, ...] = ()
    """Several tables make the experiment a suite."""
    family: dict[str, FamilySpec] = Field(default_factory=dict)
    origins: dict[str, str] = Field(default_factory=dict, exclude=True)
    """The file that each top-level key came from, for error messages."""

    def where(self, key: str) -> str:
        """The opening of a message about a (dotted) key."""
        return locate(self.origins.get(key.partition(".")[0]), key)

    def load_protocol(self) -> Protocol:
        """The protocol, with this experiment's seed if it has one."""
        protocol = load_protocol(self.protocol, self.where("protocol"))
        return protocol if self.seed is None else protocol.model_copy(update={"seed": self.seed})

    def members(self) -> tuple["Experiment", ...]:
        """An experiment of its own for each of a suite's tables, named after that table."""
        members = tuple(map(self._member, self.datasets))
        # Each name becomes a folder, and some file systems ignore case.
        for name, count in Counter(str(member.name).casefold() for member in members).items():
            if count > 1:
                raise InputError(
                    f'{self.where("datasets")}{count} tables are named "{name}". '
                    "Give each a `name` of its own."
                )
        return members

    def _member(self, member: Member) -> "Experiment":
        stated = member.model_dump(exclude_unset=True)
        if (source := member.source or self.data.source) is None:
            raise InputError(f"{self.where('datasets')}a table has no `source`. Give each one.")
        # Omit the keys that the member sets, so that a value of None gives the default.
        inherited = self.model_dump(exclude={"datasets", *stated})
        inherited["data"] = self.data.model_dump(exclude=stated.keys() - {"source"})
        alone = Experiment.model_validate(inherited | {"name": dataset_name(source)})
        origins = self.origins | dict.fromkeys(stated, self.origins.get("datasets", ""))
        return make_experiment(alone, **stated).model_copy(update={"origins": origins})


def load_experiment(path: str | Path) -> Experiment:
    """The experiment in a TOML file. The paths in it are relative to that file."""
    path = Path(path)
    content = anchor_family_files(read_toml(path), path)
    origins = dict.fromkeys(content, str(path))
    experiment = validate(Experiment, {"name": path.stem, **content, "origins": origins}, str(path))

    def beside(reference: str | None) -> str | None:
        if reference is None or reference.startswith(BUNDLED_PREFIX) or is_url(reference):
            return reference
        return str(path.parent / Path(reference).expanduser())

    def anchored(spec: DataSpec) -> DataSpec:
        paths = spec.model_dump(include={"source", "test"}, exclude_unset=True)
        return spec.model_copy(update={key: beside(value) for key, value in paths.items()})

    families = experiment.families and tuple(
        str(path.parent / entry) if isinstance(entry, str) and entry.endswith(".py") else entry
        for entry in experiment.families
    )
    return experiment.model_copy(
        update={
            "protocol": protocol_beside(path, experiment.protocol),
            "families": families,
            "data": anchored(experiment.data),
            "datasets": tuple(map(anchored, experiment.datasets)),
        }
    )


def make_experiment(base: Experiment | None = None, **options: Any) -> Experiment:
    """`base` with options laid over it. An option of None is ignored.

    The options are an Experiment's keys, and the keys of its `data` by their own names.
    """
    base = base or Experiment()
    given = {key: _plain(value) for key, value in options.items() if value is not None}
    for_every_table = {key: given[key] for key in (given.keys() & Member.model_fields) - {"name"}}
    data = {key: given.pop(key) for key in list(given) if key not in Experiment.model_fields}
    origins = {key: file for key, file in base.origins.items() if key not in given}
    # Unset keys stay unset: a suite member inherits exactly those.
    content = overlay(base.model_dump(exclude_unset=True), given)
    content = overlay(content, {"data": data, "origins": origins})
    if base.datasets:
        content["datasets"] = [table | for_every_table for table in content["datasets"]]
    return validate(Experiment, content, origin=None)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
