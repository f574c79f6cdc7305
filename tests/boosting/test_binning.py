import numpy as np
import pytest
from scipy import sparse

from gbscratch.boosting.binning import Feature, bin_dense, bin_values, pack
from gbscratch.boosting.edges import dense_edges, sparse_edges

ALL = slice(None)
AWKWARD = [-np.inf, -1.7e308, -1, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e9 + 0.1, 1.7e308, np.inf]


def codes(values, edges):
    return bin_values(
        values, np.ones(len(values)), pack([Feature(0, edges[:3]), Feature(1, edges)])
    )


@pytest.mark.parametrize("n_edges", [0, 1, 15, 16, 17, 32, 239, 240, 254])
def test_codes_equal_a_binary_search(n_edges):
    random = np.random.default_rng(n_edges)
    edges = np.sort(random.normal(size=n_edges))
    values = np.concatenate([random.normal(0, 2, 500), edges, AWKWARD, [np.nan]])
    expected = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values))
    np.testing.assert_array_equal(codes(values, edges), expected)


@pytest.mark.parametrize("values", [AWKWARD, range(255), [3], [np.nan]])
def test_few_values_each_get_a_bin(values):
    values = np.array(values, float)
    edges = dense_edges(values[::-1, None], ALL, 255)[0]
    assert len(set(codes(values, edges))) == len(values) == len(edges) + 1


@pytest.mark.parametrize("max_bins", [2, 16, 255])
def test_many_values_fill_the_bins_evenly(max_bins):
    values = np.random.default_rng(0).lognormal(size=20_000)
    counts = np.bincount(codes(values, dense_edges(values[:, None], ALL, max_bins)[0]))[1:]
    assert len(counts) == max_bins
    assert counts.max() - counts.min() <= 1


def test_a_common_value_takes_one_bin_and_leaves_the_others_to_the_rest():
    values = np.concatenate([np.zeros(90_000), np.random.default_rng(0).normal(size=10_000)])
    found = codes(values, dense_edges(values[:, None], ALL, 255)[0])
    counts = np.bincount(found)[1:]
    assert len(counts) >= 250
    assert np.sort(counts)[-2] < 60
    assert counts.max() < 90_030


@pytest.mark.parametrize("seed", range(3))
def test_sparse_edges_equal_dense_ones(seed):
    random = np.random.default_rng(seed)
    X = random.normal(seed - 1, 1, (3000, 6)) * (random.random((3000, 6)) < np.linspace(0, 1, 6))
    X[:5, 2] = np.nan
    for found, expected in zip(
        sparse_edges(sparse.csc_array(X), 64), dense_edges(X, ALL, 64), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


def test_a_rare_value_outside_the_sample_still_gets_its_bin():
    values = np.zeros((5000, 1))
    values[4999], values[7] = 1, -0.0
    np.testing.assert_array_equal(dense_edges(values, slice(100), 255)[0], [0.5])


def test_single_precision_values_get_the_codes_of_their_doubles():
    edges = np.sort(np.random.default_rng(0).normal(size=200))
    nearest = edges.astype(np.float32)
    values = np.concatenate([nearest, np.nextafter(nearest, 9), np.nextafter(nearest, -9)])
    found = np.empty((1, len(values)), np.uint8)
    bin_dense(values[:, None], pack([Feature(0, edges)]), found, 0)
    np.testing.assert_array_equal(found[0], 1 + np.searchsorted(edges, values.astype(float)))
