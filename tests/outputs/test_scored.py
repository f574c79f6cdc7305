import pandas as pd
import pytest

from gbscratch.errors import InputError
from gbscratch.outputs.scored import check_scored_file, write_scored_file

PREDICTIONS = pd.DataFrame({"prediction": ["a"], "probability_a": [0.75], "probability_b": [0.25]})


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_earlier_predictions_are_replaced(tmp_path, suffix, read):
    out = tmp_path / "new" / f"scored.{suffix}"
    for predictions in [PREDICTIONS.assign(prediction="b"), PREDICTIONS]:
        check_scored_file(out, tmp_path / "in.csv")
        write_scored_file(predictions, out)
    pd.testing.assert_frame_equal(read(out), PREDICTIONS)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("in.csv", "the input itself"),
        ("link.csv", "the input itself"),
        ("annotated.csv", "not a file of predictions"),
        ("broken.parquet", "not a file of predictions"),
        ("folder.csv", "not a file of predictions"),
        ("scored.xlsx", "neither .csv nor .parquet"),
    ],
)
def test_anything_else_is_refused(tmp_path, out, cause):
    PREDICTIONS.to_csv(tmp_path / "in.csv", index=False)
    PREDICTIONS.assign(comment="mine").to_csv(tmp_path / "annotated.csv", index=False)
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    (tmp_path / "broken.parquet").write_text("text")
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=cause):
        check_scored_file(tmp_path / out, tmp_path / "in.csv")
