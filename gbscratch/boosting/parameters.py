"""The parameters that the three estimators share: their meanings, limits and resolution."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from gbscratch.boosting.inputs import Layout
from gbscratch.boosting.losses import Loss, Sample
from gbscratch.boosting.planning import PLAIN, Values
from gbscratch.boosting.rules import Rules

Auto = Literal["auto"]
_Check = tuple[Callable[[Any], bool], str]

_MAX_PENALTY = 1e100  # keeps the gain arithmetic finite


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters(BaseEstimator):
    n_estimators: int | Auto = "auto"
    n_boosters: int | Auto = "auto"
    learning_rate: float | Auto = "auto"
    max_depth: int | Auto | None = "auto"
    max_leaf_nodes: int | None = None
    splitter: Literal["best", "random"] | Auto = "auto"
    min_samples_leaf: int | Auto = "auto"
    min_child_weight: float | None = None
    min_split_gain: float = 0.0
    l1_regularization: float = 0.0
    l2_regularization: float | Auto = "auto"
    max_bins: int = 255
    subsample: float | Auto = "auto"
    sampling: Literal["uniform", "gradient"] = "uniform"
    max_features: float | Auto = "auto"
    categorical_features: Iterable[int | str | bool] | None = None
    max_category_pairs: int | Auto = "auto"
    monotonic_cst: Iterable[int] | Mapping[str | int, int] | None = None
    interaction_cst: Iterable[Iterable[int | str]] | str | None = None
    early_stopping: bool | Auto = "auto"
    validation_fraction: float | Auto = "auto"
    n_iter_no_change: int | Auto = "auto"
    refit: bool | Auto = "auto"
    tol: float = 0.0
    record_train_loss: bool = False
    warm_start: bool = False
    verbose: bool | int = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def _given(self) -> Values:
        """The parameters that could be "auto", but that the user has settled."""
        given = {name: getattr(self, name) for name in PLAIN if not self._is_auto(name)}
        if given.keys() & {"n_iter_no_change", "validation_fraction"}:  # which mean nothing else
            given.setdefault("early_stopping", True)
        if self.max_leaf_nodes is not None:
            given.setdefault("max_depth", None)
        if self.interaction_cst is not None:  # a pair would let any two columns interact
            given["max_category_pairs"] = 0
        return given

    def _is_auto(self, name: str) -> bool:
        return name in PLAIN and isinstance(value := getattr(self, name), str) and value == "auto"

    def _check_parameters(self) -> None:
        for name, (is_valid, wanted) in _CHECKS.items():
            if (
                hasattr(self, name)
                and not self._is_auto(name)
                and not is_valid(getattr(self, name))
            ):
                wanted = f"'auto' or {wanted}" if name in PLAIN else wanted
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")

    def _rules(
        self, chosen: Values, layout: Layout, sample: Sample, loss: Loss, seed: int
    ) -> Rules:
        """`chosen` has a value for every parameter that can be "auto"."""
        n_rows, min_rows = len(sample.y), chosen["min_samples_leaf"]
        max_depth = min(chosen["max_depth"] or n_rows, n_rows)
        possible = max(1, min(2 ** min(max_depth, 32), n_rows // min_rows))
        max_leaves = min(self.max_leaf_nodes or possible, possible)
        if self.min_child_weight is None:
            min_hessian = 1e-3 * (1 if sample.weights is None else np.median(sample.weights))
        else:
            min_hessian = _rescale_penalty(self.min_child_weight, sample)
        directions, groups = self._directions(layout), self._groups(layout)
        return Rules(
            learning_rate=float(chosen["learning_rate"]),
            max_depth=int(max_depth),
            max_leaves=int(max_leaves),
            best_first=bool(max_leaves < possible),
            random_cuts=chosen["splitter"] == "random",
            min_rows=int(min(min_rows, n_rows)),
            min_hessian=float(min_hessian),
            min_gain=_rescale_penalty(self.min_split_gain, sample),
            l1=_rescale_penalty(self.l1_regularization, sample),
            l2=_rescale_penalty(chosen["l2_regularization"], sample),
            max_step=loss.max_step,
            directions=directions,
            monotonic=bool(directions.any()),
            group_starts=np.cumsum([0, *map(len, groups)] if groups else [], dtype=np.int64),
            group_columns=np.array([column for group in groups for column in group], np.int64),
            columns_per_node=math.ceil(chosen["max_features"] * layout.width - 1e-9) or 1,
            subsample=float(chosen["subsample"]),
            by_gradient=bool(self.sampling == "gradient" and chosen["subsample"] < 1),
            max_bins=int(self.max_bins),
            first_pair=layout.n_columns,
            seed=seed,
        )

    def _directions(self, layout: Layout) -> np.ndarray:
        directions, given = np.zeros(layout.width, np.int64), self.monotonic_cst
        if given is None:
            return directions
        if isinstance(given, Mapping):
            columns, signs = layout.positions(given, "monotonic_cst"), list(given.values())
        else:
            columns, signs = list(range(layout.n_columns)), list(given)
        if len(signs) != len(columns):
            raise ValueError(f"monotonic_cst has {len(signs)} entries for {len(columns)} columns.")
        for column, sign in zip(columns, signs, strict=True):
            label = layout.label(column)
            if sign not in (-1, 0, 1):
                raise ValueError(
                    f"monotonic_cst must be -1, 0 or 1 for column {label}, not {sign!r}."
                )
            if sign and column in layout.levels:
                raise ValueError(f"monotonic_cst cannot apply to the categorical column {label}.")
            directions[column] = sign
        return directions

    def _groups(self, layout: Layout) -> list[Any]:
        given, everything = self.interaction_cst, range(layout.n_columns)
        if given is None:
            return []
        if isinstance(given, str):
            return list(itertools.combinations(everything, 2 if given == "pairwise" else 1))
        groups = [set(layout.positions(group, "interaction_cst")) for group in given]
        return [*groups, set(everything).difference(*groups)]


def _rescale_penalty(penalty: float, sample: Sample) -> float:
    """Convert `penalty` from the units of the user's weights to those of `sample.weights`."""
    return min(float(penalty) / sample.weight_scale, _MAX_PENALTY)


def _is_number(value: Any, kind: type = numbers.Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _whole(least: int, most: float = 2**31) -> _Check:
    wanted = f"a whole number from {least}" + (f" to {most}" if most < 2**31 else "")
    return lambda value: _is_number(value, numbers.Integral) and least <= value <= most, wanted


def _real(is_valid: Callable[[Any], bool], wanted: str) -> _Check:
    return lambda value: _is_number(value) and is_valid(value), wanted


def _one_of(*options: Any) -> _Check:
    simple = str | int | np.bool_ | np.integer
    wanted = " or ".join(map(repr, options))
    return lambda value: isinstance(value, simple) and value in options, wanted


def _or_none(check: _Check) -> _Check:
    return lambda value: value is None or check[0](value), f"None or {check[1]}"


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


_POSITIVE = _real(lambda value: 0 < value < 1e30, "a number above 0")
_NOT_NEGATIVE = _real(lambda value: 0 <= value < math.inf, "a number from 0")
_SHARE = _real(lambda value: 0 < value <= 1, "a share above 0 and up to 1")
_PROPER_SHARE = _real(lambda value: 0 < value < 1, "a share between 0 and 1")
_FLAG = _one_of(True, False)

_CHECKS: dict[str, _Check] = {
    "n_estimators": _whole(1),
    "n_boosters": _whole(1, 100),
    "learning_rate": _POSITIVE,
    "max_depth": _or_none(_whole(1)),
    "max_leaf_nodes": _or_none(_whole(2)),
    "splitter": _one_of("best", "random"),
    "min_samples_leaf": _whole(1),
    "min_child_weight": _or_none(_NOT_NEGATIVE),
    "min_split_gain": _NOT_NEGATIVE,
    "l1_regularization": _NOT_NEGATIVE,
    "l2_regularization": _NOT_NEGATIVE,
    "max_bins": _whole(2, 255),
    "subsample": _SHARE,
    "sampling": _one_of("uniform", "gradient"),
    "max_features": _SHARE,
    "max_category_pairs": _whole(0),
    "monotonic_cst": _or_none((_is_collection, "a list or a dict")),
    "interaction_cst": _or_none(
        (
            lambda value: _is_collection(value) or value in ("pairwise", "no_interactions"),
            "'pairwise', 'no_interactions' or a list of groups of columns",
        )
    ),
    "early_stopping": _FLAG,
    "validation_fraction": _PROPER_SHARE,
    "n_iter_no_change": _whole(1),
    "tol": _real(lambda value: 0 <= value < 1, "a share from 0 and below 1"),
    "refit": _FLAG,
    "record_train_loss": _FLAG,
    "warm_start": _FLAG,
    "n_jobs": _or_none(
        (lambda value: _is_number(value, numbers.Integral) and value != 0, "a whole number but 0")
    ),
    "quantile": _PROPER_SHARE,
    "huber_delta": _or_none(_POSITIVE),
    "tweedie_power": _real(lambda value: 1 <= value <= 2, "a number from 1 to 2"),
    "ndcg_at": _whole(1),
}
