"""Converts UTC to local time, which daily and weekly cycles follow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from gbscratch.data.cells import Cells, to_numpy
from gbscratch.data.table import Table
from gbscratch.errors import InputError

_UTC_OFFSET = r"[ T:][\d:.]+(?: ?[AaPp][Mm])? ?(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d*)$"


class LocalClock(BaseModel):
    """The time zone of a training column: its name, or else the range of its UTC offsets."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    zone_name: str | None = None
    offset_range: tuple[float, float] = (0, 0)
    """In seconds."""

    def convert(self, table: Table, name: str, seconds: np.ndarray) -> np.ndarray:
        """Return local times for `seconds`, the UTC time of each of a column's `Cells.values`."""
        if self.zone_name is not None:
            return seconds + _compute_zone_offsets(seconds, self.zone_name)
        lowest, highest = self.offset_range
        if lowest == highest:
            return seconds + lowest
        offsets = _read_offsets(table.cells(name), seconds)
        if (is_foreign := ~np.isnan(seconds) & ((offsets < lowest) | (offsets > highest))).any():
            raise InputError(
                f"{table.describe(name, is_foreign)}, but the training table held local times "
                f"with UTC offsets from {lowest / 3600:+g} to {highest / 3600:+g} hours. "
                "Write it as a local time with its offset."
            )
        return seconds + offsets


def learn_local_clock(cells: Cells, seconds: np.ndarray) -> LocalClock:
    """Return the clock of a column of dates that state a zone and have no missing value."""
    if cells.zone is not None:
        return LocalClock(zone_name=cells.zone)
    offsets = _read_offsets(cells, seconds)
    return LocalClock(offset_range=(offsets.min(), offsets.max()))


def _read_offsets(cells: Cells, seconds: np.ndarray) -> np.ndarray:
    if not cells.is_text:
        return _compute_zone_offsets(seconds, cells.zone or "UTC")
    sign, *fields = pc.extract_regex(cells.values, _UTC_OFFSET).flatten()
    hours, minutes = (to_numpy(pc.utf8_lpad(f.fill_null(""), 1, "0").cast("int64")) for f in fields)
    return np.where(to_numpy(sign) == "-", -1, 1) * (3600 * hours + 60 * minutes)


def _compute_zone_offsets(seconds: np.ndarray, zone_name: str) -> np.ndarray:
    instants = np.nan_to_num(seconds).astype(np.int64)
    local = pc.local_timestamp(pa.array(instants, pa.timestamp("s", zone_name)))
    return to_numpy(local.cast(pa.int64())) - instants
