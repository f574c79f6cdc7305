"""The tables that the studies share, and their credits."""

from pathlib import Path

import pandas as pd

from experiments.published import PUBLISHED
from gbscratch.errors import InputError

BREAST_CANCER_CREDIT = "Breast cancer: Wolberg, Street and Mangasarian."
CALIFORNIA_CREDIT = "California housing: Pace and Barry, in Géron's form."
AMAZON_CREDIT = "Employee access: Amazon."
BIKES_CREDIT = "The 120 days of rentals are generated."


class Unavailable(Exception):
    """A table is neither at hand nor to be had from its URL."""


def bikes() -> tuple[pd.DataFrame, pd.Series]:
    """The temperature and the rentals of 120 days, coldest first."""
    days = pd.read_csv(Path(__file__).parents[1] / "sam_bikes_120.csv").sort_values("temp")
    return days[["temp"]], days["rentals"]


def california() -> pd.DataFrame:
    """20,640 districts. `value` is the median house value in thousands of dollars."""
    districts = _fetch("california_housing")
    districts["value"] = districts.pop("median_house_value") / 1000
    return districts


def amazon() -> pd.DataFrame:
    """32,769 requests for access, in nine columns of codes. `ACTION` is 1 if it was granted."""
    return _fetch("amazon_access")


def _fetch(name: str) -> pd.DataFrame:
    try:
        return pd.read_csv(PUBLISHED[name].file())
    except InputError as error:
        raise Unavailable(str(error)) from error
