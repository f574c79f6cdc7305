"""From a sample to its features: learn the bins, and bin each booster's rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gbscratch.boosting.binning import Bins, Feature, bin_values, pack
from gbscratch.boosting.categories import LevelStatistics
from gbscratch.boosting.columns import as_columns, bin_columns
from gbscratch.boosting.edges import dense_edges, sparse_edges
from gbscratch.boosting.fitting import Binned
from gbscratch.boosting.losses import Loss, Sample
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.threads import Crew

_CHUNK_COLUMNS = 16
_CHUNK_VALUES = 2**24


class Features:
    def __init__(
        self,
        sample: Sample,
        n_levels: dict[int, int],
        loss: Loss,
        rules: Rules,
        known: Bins | None,
        crew: Crew,
    ) -> None:
        """`n_levels` of each categorical column. `known` bins, from an earlier fit, are kept."""
        self._sample = sample if n_levels else replace(sample, X=as_columns(sample.X))
        self._n_levels, self._rules, self._crew = n_levels, rules, crew
        if n_levels:
            self._statistics = LevelStatistics(sample, loss.category_targets(sample.y), rules)
        self.bins = known or self._learn_bins()

    def _learn_bins(self) -> Bins:
        X, n_levels = self._sample.X, self._n_levels
        numeric = [column for column in range(X.shape[1]) if column not in n_levels]
        features = list(map(Feature, numeric, _numeric_edges(X, numeric, self._rules, self._crew)))
        for some in self._crew.map(lambda item: self._statistics.features(*item), n_levels.items()):
            features += some
        return pack(sorted(features, key=lambda feature: feature.column))

    def split(
        self, held_out: np.ndarray | Sample | None, seed: int
    ) -> tuple[Binned, Binned | None]:
        """A booster's rows to train on and to validate on. `seed` orders the former."""
        if not isinstance(held_out, np.ndarray):
            own = self._own_codes(np.ones(len(self._sample.y), bool), seed)
            return self._bin(self._sample, own), self._bin(held_out, {}) if held_out else None
        own = self._own_codes(~held_out, seed)
        training, validation = (
            self._bin(self._sample.rows(rows), {f: codes[rows] for f, codes in own.items()})
            for rows in (~held_out, held_out)
        )
        return training, validation

    def _own_codes(self, trains: np.ndarray, seed: int) -> dict[int, np.ndarray]:
        """For each feature that is a statistic, codes that owe nothing to a row's own target."""
        found, features = {}, self.bins.features
        of_statistics = (features["n_levels"] > 0) & (features["unordered"] == 0)
        if not of_statistics.any():
            return {}
        order = self._statistics.order(trains, seed)
        for column in np.unique(features["column"][of_statistics]):
            own = np.flatnonzero(of_statistics & (features["column"] == column))
            values = self._statistics.by_row(column, order, trains)
            for f, each in zip(own, values, strict=False):
                found[int(f)] = bin_values(each, np.full(len(each), f), self.bins)
        return found

    def _bin(self, sample: Sample, own_codes: dict[int, np.ndarray]) -> Binned:
        columns = bin_columns(sample.X, self.bins, self._rules.max_leaves, self._crew)
        for feature, codes in own_codes.items():
            columns.codes[feature, : len(codes)] = codes
        return Binned(replace(sample, X=np.empty((len(sample.y), 0))), columns)


def _numeric_edges(
    X: np.ndarray | sparse.csc_array, numeric: list[int], rules: Rules, crew: Crew
) -> list[np.ndarray]:
    n_rows = X.shape[0]
    if not isinstance(X, np.ndarray):
        return sparse_edges(X, rules.max_bins)
    # A sample places quantiles well enough. It grows with the table, so that rare values are seen.
    n_sampled = min(8_000 + n_rows // 16, 200_000)
    rows: np.ndarray | slice = slice(None)
    if n_sampled < n_rows:
        rows = np.sort(np.random.default_rng(0).choice(n_rows, n_sampled, False, shuffle=False))

    def edges(some: list[int]) -> list[np.ndarray]:
        return dense_edges(X[:, some[0] : some[-1] + 1], rows, rules.max_bins)

    size = max(1, min(_CHUNK_COLUMNS, _CHUNK_VALUES // n_rows, -(-len(numeric) // crew.size)))
    runs = [run.tolist() for run in np.split(numeric, np.flatnonzero(np.diff(numeric) > 1) + 1)]
    chunks = [run[first : first + size] for run in runs for first in range(0, len(run), size)]
    return [found for chunk in crew.map(edges, chunks) for found in chunk]
