"""`benchmark` and `predict` take Polars and Arrow tables, and tuples for MultiIndex columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gbscratch import benchmark


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    size = random.normal(size=100)
    return pd.DataFrame({"size": size, "noise": random.random(100), "sold": size > 0})


@pytest.fixture
def run_benchmark(tmp_path):
    def run_benchmark(data, target, **options):
        paths = {"out": tmp_path / "run", "store": tmp_path / "store"}
        fixed = {"protocol": "quick", "families": ["linear"], "mlflow": False, "quiet": True}
        return benchmark(data, target, jobs=1, **paths, **fixed, **options)

    return run_benchmark


def test_polars_and_arrow_tables_are_benchmarked_and_scored(run_benchmark, frame):
    training, test = pl.from_pandas(frame[:70]).lazy(), pa.Table.from_pandas(frame[70:])
    results = run_benchmark(training, "sold", test=test)
    assert results.dataset.in_test_file.sum() == 30
    expected = results.predict(frame)
    for table in (pl.from_pandas(frame), pl.from_pandas(frame).lazy(), pa.table(frame)):
        pd.testing.assert_frame_equal(results.predict(table), expected)
        pd.testing.assert_frame_equal(results.refitted.predict(table), expected)
        masked = results.predict(table, na_values=[str(frame["size"][0])])
        assert masked.iloc[0, 1] != expected.iloc[0, 1]


@pytest.mark.parametrize("drop", [("x", "noise"), [("x", "noise")]])
def test_tuples_name_multiindex_columns(run_benchmark, frame, drop):
    frame = frame.assign(shop=np.arange(100) // 2, weight=2.0)
    frame.columns = pd.MultiIndex.from_product([["x"], frame.columns])
    results = run_benchmark(
        frame, ("x", "sold"), drop=drop, group=("x", "shop"), weight=("x", "weight")
    )
    assert results.dataset.schema.sources == ["('x', 'size')"]
    assert (results.predict(frame)["prediction"] == frame["x", "sold"]).mean() > 0.9
