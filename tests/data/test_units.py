import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError

MINUTES = pd.to_timedelta([90, 30, 45], "min")
CLOCKS = pd.to_datetime(["2024-01-05 10:00", "2024-07-05 16:30", "2024-03-01 08:00"])
LOCAL = CLOCKS.tz_localize("America/New_York")
PERCENTAGES = ["90%", "5%", "20 %"]


@pytest.fixture
def read_as(load):
    """The first feature of some cells, under the schema that others gave."""

    def read_as(trained, given):
        schema = load(pd.DataFrame({"c": trained, "y": [0, 1, 0]})).schema
        return schema.transform(pd.DataFrame({"c": given}))["x0"]

    return read_as


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        (PERCENTAGES, ["20%", "0.2", "0", "400%", None], [0.2, 0.2, 0, 4, np.nan]),
        (PERCENTAGES, [0.2, 1.5], [0.2, 1.5]),
        (PERCENTAGES, [np.inf], [np.inf]),
        ([0.9, 0.05, 0.2], ["20%"], [0.2]),
        ([0.9, np.inf, 0.2], ["20%"], [0.2]),
        ([MINUTES[0], "n/a", MINUTES[2]], [MINUTES[1], "n/a"], [1800, np.nan]),
        (MINUTES, MINUTES.astype(object), [5400, 1800, 2700]),
        (MINUTES, pd.array(MINUTES, "duration[s][pyarrow]"), [5400, 1800, 2700]),
        (MINUTES, ["0 days 01:30:00", "00:30:00", "P0DT0H45M0S", "NA"], [5400, 1800, 2700, np.nan]),
        (MINUTES, [np.nan], [np.nan]),
        (LOCAL, LOCAL[:1].tz_convert("Asia/Tokyo"), [LOCAL[0].timestamp()]),
        (LOCAL, ["2024-01-05T15:00:00Z"], [LOCAL[0].timestamp()]),
        (LOCAL, ["2024-01-05 10:00:00-05:00"], [LOCAL[0].timestamp()]),
        (LOCAL, [None], [np.nan]),
        (LOCAL, [np.nan], [np.nan]),
        (CLOCKS, CLOCKS[:1].tz_localize("UTC"), [CLOCKS[0].timestamp()]),
        (CLOCKS, ["2024-01-05"], [CLOCKS[0].floor("D").timestamp()]),
        (CLOCKS.tz_localize("UTC"), CLOCKS[:1], [CLOCKS[0].timestamp()]),
    ],
)
def test_the_same_unit_may_be_written_in_another_way(read_as, trained, given, expected):
    np.testing.assert_allclose(read_as(trained, given), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (PERCENTAGES, ["20%", "20"], 'row 2 .* is "20", but the column holds percentages'),
        (PERCENTAGES, [20], "holds percentages"),
        (["0.1%", "0.9%", "0.4%"], [0.5], "holds percentages"),
        (MINUTES, ["1,5 h"], "held durations"),
        (LOCAL, ["2024-01-05 10:00-05:00", "2024-01-05 10:00"], "row 2 .* other rows have one"),
        (["90%", "5%", "20"], [], 'row 3 .* is "20", but the column holds percentages'),
        ([90, 5, 20], ["20%"], "plain numbers up to 90"),
        ([90, 5, 20], MINUTES, "a duration, but"),
        (MINUTES, [0.0625], "held durations"),
        (MINUTES, ["5400"], "held durations"),
        (MINUTES, ["soon"], "held durations"),
        (LOCAL, CLOCKS, "with no time zone"),
        (LOCAL.astype(str), CLOCKS.astype(str), "with no time zone"),
        (CLOCKS, LOCAL, "with a time zone"),
        (CLOCKS, LOCAL.astype(str), "with a time zone"),
    ],
)
def test_what_may_be_in_another_unit_is_refused(read_as, trained, given, message):
    with pytest.raises(InputError, match=message):
        read_as(trained, given)


def test_a_target_keeps_its_unit_in_the_test_table(load):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": PERCENTAGES})
    dataset = load(table, table.assign(x=9.5))
    assert dataset.y.tolist() == [0.9, 0.05, 0.2] * 2
    assert "are fractions" in dataset.notices[0]
    with pytest.raises(InputError, match=r"test table.* holds percentages"):
        load(table, table.assign(x=9.5, y=[90, 5, 20]))
