"""Divides a Dataset's rows into a test set, folds and validation rows.

Rows stay in the order in which scikit-learn's splitters return them, because a forest's bootstrap
and the next split down both depend on it: plain scikit-learn code gets the same scores.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, train_test_split

from gbscratch.data.dataset import Dataset
from gbscratch.errors import InputError
from gbscratch.protocol.protocol import Protocol

Rows = np.ndarray
"""Positions in a Dataset."""
NO_ROWS: Rows = np.empty(0, dtype=np.int64)
WARM_UP_FRACTION = 1 / 3


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one fit."""

    name: str
    train: Rows
    inner: Rows
    """The part of `train` that a family learns from if it stops early."""
    validation: Rows
    """The part of `train` that tells such a family when to stop."""
    held_out: Rows
    in_time_order: bool = False
    """Whether the validation rows are the latest, and so the most like those to come."""


@dataclass(frozen=True, eq=False)
class Splits:
    """Every split of a run. All families share them."""

    folds: tuple[Split, ...]
    """Repeat by repeat."""
    repeats: int
    final: Split
    """All the training rows, with the test rows held out."""
    everything: Split
    """All rows, with none held out: the leader and the recommended family are refitted on it."""
    notices: tuple[str, ...]
    warm_up: Split | None = None
    """For classes under --time: a split of the first fold's training rows. Its predictions give
    that fold a threshold and a calibration, since it has no earlier fold to learn them from."""


def make_splits(dataset: Dataset, protocol: Protocol) -> Splits:
    """Splits by time if the Dataset has times, and otherwise at random."""
    kind = _RandomSplitter if dataset.times is None else _TimeSplitter
    splitter = kind(dataset, protocol)
    rows = np.arange(len(dataset.y))
    if dataset.in_test_file is None:
        train, test = splitter.divide(rows, protocol.splits.test_share, protocol.seed)
    else:
        train, test = rows[~dataset.in_test_file], rows[dataset.in_test_file]
    final = splitter.split("the final fit", train, test)
    folds = tuple(
        splitter.split(f"fold {number}", *sides)
        for number, sides in enumerate(splitter.folds(final.train), start=1)
    )
    notices = splitter.notices()
    if purged := len(train) - len(final.train):
        notices.append(
            f"{purged:,} rows are left out of training, because a test row is a copy of them or "
            "belongs to the same group."
        )
    everything = splitter.split("the refit", rows, NO_ROWS)
    warm_up = None
    if final.in_time_order and splitter.classifies:
        with suppress(InputError):  # too few rows or classes
            sides = splitter.divide(folds[0].train, WARM_UP_FRACTION, protocol.seed)
            warm_up = splitter.split("the warm-up fold", *sides)
    repeats = len(folds) // protocol.splits.folds
    return Splits(folds, repeats, final, everything, tuple(notices), warm_up)


class _Splitter(ABC):
    def __init__(self, dataset: Dataset, protocol: Protocol) -> None:
        self.dataset, self.protocol = dataset, protocol
        self.classifies = dataset.task != "regression"
        # A row without a group is a group of its own.
        self.groups = np.arange(len(dataset.y)) if dataset.groups is None else dataset.groups

    @abstractmethod
    def divide(self, rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
        """The rows to train on, and about `share` of them to hold out."""

    @abstractmethod
    def folds(self, rows: Rows) -> list[tuple[Rows, Rows]]:
        """Each fold's training rows and held-out rows."""

    @abstractmethod
    def notices(self) -> list[str]:
        """Where these splits depart from the protocol."""

    def split(self, name: str, train: Rows, held_out: Rows) -> Split:
        train = self._apart_from(held_out, train, name)
        # The seed that HistGB derives for its own validation split, so that it matches plain use.
        seed = int(np.random.RandomState(self.protocol.seed).randint(2**32 - 1, dtype="u8"))
        inner, validation = self.divide(train, self.protocol.early_stopping.validation_share, seed)
        inner = self._apart_from(validation, inner, name)
        if self.classifies and len(np.unique(self.dataset.y[inner])) < 2:
            raise InputError(
                f'The training rows of {name} hold only one class of "{self.dataset.target}". '
                "Add rows of the other classes, or split without --time and --group."
            )
        return Split(name, train, inner, validation, held_out, self.dataset.times is not None)

    def _apart_from(self, held_out: Rows, train: Rows, name: str) -> Rows:
        """Drops the training rows whose group is held out, as time or a test file may leave it."""
        train = train[~np.isin(self.groups[train], self.groups[held_out])]
        if len(train) < 2:
            raise InputError(
                f"No rows are left to train {name}: there are too few, or all share a group with "
                "(or are copies of) held-out rows. Add rows, drop --group or --time, or pass "
                "--keep-duplicates."
            )
        return train


class _RandomSplitter(_Splitter):
    """Shuffles whole groups, stratified by the rarest class in each."""

    def __init__(self, dataset: Dataset, protocol: Protocol) -> None:
        super().__init__(dataset, protocol)
        has_test_file = dataset.in_test_file is not None
        pool = (
            np.full(len(dataset.y), True) if dataset.in_test_file is None else ~dataset.in_test_file
        )
        # Enough groups for one in each fold, after the test set has taken its share.
        kept_share = 1 if has_test_file else 1 - protocol.splits.test_share
        self.needed = math.ceil(protocol.splits.folds / kept_share)
        self.unit = "rows" if dataset.groups is None else "groups or distinct rows"

        labels = dataset.y if self.classifies else np.zeros(len(dataset.y), dtype=np.int64)
        pairs = pd.DataFrame({"group": self.groups, "label": labels})[pool].drop_duplicates()
        counts = np.bincount(pairs["label"], minlength=len(dataset.classes))
        self.rare = np.flatnonzero(counts < self.needed)
        self.stays = np.isin(self.groups, self.groups[np.isin(labels, self.rare)])
        self.labels = labels
        self.by_rarity = np.argsort(counts, kind="stable")

        free = pool & ~self.stays
        if len(np.unique(self.groups[free])) < self.needed or (
            self.classifies and len(np.unique(labels[free])) < 2
        ):
            where = f' in each of two classes of "{dataset.target}"' if self.classifies else ""
            raise InputError(
                f"There is too little to split: {protocol.splits.folds} folds need at least "
                f"{self.needed} {self.unit}{where}, and the counts are "
                f"{', '.join(map(str, sorted(counts, reverse=True)[:10]))}. "
                "Add rows, or use a protocol with fewer folds."
            )

    def notices(self) -> list[str]:
        if not len(self.rare):
            return []
        names = ", ".join(f'"{self.dataset.classes[label]}"' for label in self.rare)
        return [
            f"Classes with fewer than {self.needed} {self.unit} stay in training, so no fold "
            f"scores them: {names}."
        ]

    def divide(self, rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
        free, member_of, strata = self._groups_in(rows, smallest_stratum=2)
        if len(strata) < 2:
            return rows[:0], rows  # `split` explains that nothing is left
        held = math.ceil(share * len(strata))
        fits = self.classifies and len(np.unique(strata)) <= min(held, len(strata) - held)
        sides = train_test_split(
            np.arange(len(strata)),
            test_size=share,
            stratify=strata if fits else None,
            random_state=seed,
        )
        return self._rows_of(sides, rows, free, member_of)

    def folds(self, rows: Rows) -> list[tuple[Rows, Rows]]:
        count = self.protocol.splits.folds
        free, member_of, strata = self._groups_in(rows, smallest_stratum=count)
        if len(strata) < count:
            raise InputError(
                f"Only {len(strata)} {self.unit} are left for {count} folds. Add rows, or use a "
                "protocol with fewer folds."
            )
        kind = RepeatedStratifiedKFold if self.classifies else RepeatedKFold
        splitter = kind(
            n_splits=count, n_repeats=self.protocol.splits.repeats, random_state=self.protocol.seed
        )
        return [
            self._rows_of(sides, rows, free, member_of) for sides in splitter.split(strata, strata)
        ]

    def _groups_in(self, rows: Rows, smallest_stratum: int) -> tuple[Rows, np.ndarray, np.ndarray]:
        """The rows that may be held out, the group of each (from 0), and each group's stratum."""
        free = rows[~self.stays[rows]]
        member_of, _ = pd.factorize(self.groups[free])
        rarity = np.argsort(self.by_rarity)[self.labels[free]]
        strata = self.by_rarity[pd.Series(rarity).groupby(member_of).min().to_numpy()]
        sizes = np.bincount(strata, minlength=1)
        return free, member_of, np.where(sizes[strata] < smallest_stratum, sizes.argmax(), strata)

    def _rows_of(
        self, sides: tuple[np.ndarray, np.ndarray], rows: Rows, free: Rows, member_of: np.ndarray
    ) -> tuple[Rows, Rows]:
        """The rows of the groups on each side, in the order of those groups."""
        place = np.argsort(np.concatenate(sides))[member_of]
        ordered = free[np.argsort(place, kind="stable")]
        train, held_out = np.split(ordered, [np.count_nonzero(place < len(sides[0]))])
        return np.concatenate([train, rows[self.stays[rows]]]), held_out


class _TimeSplitter(_Splitter):
    """Trains on the past and holds out what follows. Rows of one moment stay together."""

    def notices(self) -> list[str]:
        if self.protocol.splits.repeats == 1:
            return []
        return ["Folds in order of time can be cut only one way, so they are not repeated."]

    def divide(self, rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
        rows, changes = self._in_order(rows)
        if not len(changes):
            # One moment has no past and future, as in the first fold of a table of a few years.
            return tuple(train_test_split(rows, test_size=share, random_state=seed))
        cut = changes[np.abs(changes - (1 - share) * len(rows)).argmin()]
        return rows[:cut], rows[cut:]

    def folds(self, rows: Rows) -> list[tuple[Rows, Rows]]:
        count = self.protocol.splits.folds
        rows, changes = self._in_order(rows)
        if len(changes) < count:
            raise InputError(
                f"The training rows have {len(changes) + 1} distinct times, and {count} folds need "
                f"{count + 1}. Give --time a finer column, or use a protocol with fewer folds."
            )
        cuts = []
        for fold in range(1, count + 1):
            # The change nearest to an even cut, of those that leave one for each later fold.
            allowed = changes[: len(changes) - (count - fold)]
            nearest = np.abs(allowed - len(rows) * fold / (count + 1)).argmin()
            cuts.append(changes[nearest])
            changes = changes[nearest + 1 :]
        return [(rows[:cut], rows[cut:end]) for cut, end in pairwise([*cuts, len(rows)])]

    def _in_order(self, rows: Rows) -> tuple[Rows, np.ndarray]:
        """The rows from past to future, and the positions among them where the time changes."""
        times = np.asarray(self.dataset.times)
        rows = rows[np.argsort(times[rows], kind="stable")]
        return rows, np.flatnonzero(np.diff(times[rows])) + 1
