"""The ranker in the default mode, where many short-lived samples share one loss object."""

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from gbscratch.boosting.estimators import GBScratchRanker
from gbscratch.boosting.losses import Sample
from gbscratch.boosting.ranking import LambdaRank


def test_a_new_sample_never_gets_the_query_index_of_a_freed_one():
    """CPython allocates each sample at the address of the previous one."""
    loss, random = LambdaRank(ndcg_at=5), np.random.default_rng(0)
    query_ids = np.repeat(np.arange(6), 10)
    for _ in range(20):
        y, scores = random.integers(0, 4, 60).astype(float), random.random((1, 60))
        actual = 1 - loss.measure(Sample(None, y, None, query_ids), scores)
        expected = ndcg_score(2 ** y.reshape(6, 10) - 1, scores.reshape(6, 10), k=5)
        assert actual == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(2))
def test_default_fits_are_repeatable_for_any_n_jobs(coarse, seed):
    X, y = coarse(seed)
    y, query_ids = (
        np.digitize(y, [-0.5, 0.3, 1]),
        np.random.default_rng(seed).integers(0, 150, 1500),
    )
    first, second = (GBScratchRanker(n_jobs=n_jobs).fit(X, y, qid=query_ids) for n_jobs in (1, 2))
    assert first.chosen_params_["n_boosters"] > 1
    assert first.score(X, y, qid=query_ids) > 0.9
    np.testing.assert_array_equal(first.validation_loss_, second.validation_loss_)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
