"""Histograms: for each code of each feature, the sums over a node's rows that a split needs.

A cell is two 64-bit integers that one vector instruction adds: the gradient in fixed point, and the
hessian in fixed point above a count of rows. Integer sums are exact. They do not depend on the
order of the rows, and the larger child's histogram is its parent's less its sibling's. The units
are set for each tree from the sums of its absolute gradients, so nothing can overflow, and a few
huge gradients or weights do not round the others away.

Rows are first added to the `tallies`, laid out as the panel is. A histogram proper holds running
sums over each feature's codes: cell `c` is the left side of a split at `c`. Unordered codes are
not summed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gbscratch.boosting.blocks import aligned_zeros
from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.lanes import (
    at,
    convert,
    evens,
    load,
    odds,
    prefetch,
    rearrangement,
    repeat,
    store,
    total,
)
from gbscratch.boosting.panels import BYTE_CELLS, WIDEST_STRIP, Panel, cell_counts

_AHEAD = 32  # rows that are fetched before their turn
_SLACK = 16  # cells past the end that a vector may touch
_FOUR = 8  # the integers in four cells

_one_cell_on = rearrangement(lambda count: range(-2, count - 2))
_two_cells_on = rearrangement(lambda count: range(-4, count - 4))
_last_cell = rearrangement(lambda count: [count - 2, count - 1] * (count // 2))


class Units(NamedTuple):
    gradient: float
    """What 1 is worth in a cell's first integer."""
    hessian: float
    """What 1 is worth in its second."""
    count_mask: int
    """The bits of the second that count rows."""


class Histograms(NamedTuple):
    cells: np.ndarray
    """(slot, 2 * cell). Each open leaf has a slot."""
    alive: np.ndarray
    """(slot, member). A feature with too few rows to split a node is dead in all below it."""
    tallies: np.ndarray


def room_for_histograms(panel: Panel, n_slots: int) -> Histograms:
    n_cells = (int(cell_counts(panel.members).sum()) // _SLACK + 2) * _SLACK
    return Histograms(
        aligned_zeros((n_slots, 2 * n_cells), np.int64),
        np.zeros((n_slots, len(panel.members)), bool),
        aligned_zeros((2 * max(panel.strips.shape[2] * BYTE_CELLS, n_cells),), np.int64),
    )


@step
def choose_units(gradient_sum: float, hessian_sum: float, n_rows: int) -> Units:
    """Powers of two, so that whole weights stay whole, under which both sums fit in 62 bits."""
    return Units(
        math.ldexp(1.0, math.frexp(gradient_sum)[1] - 62),
        math.ldexp(1.0, math.frexp(hessian_sum)[1] - 62),
        (1 << math.frexp(float(n_rows))[1]) - 1,
    )


@step
def tally_rows(
    panel: Panel,
    part: int,
    rows: np.ndarray,
    n_rows: int,
    derivatives: np.ndarray,
    units: Units,
    tallies: np.ndarray,
) -> tuple[int, int]:
    """Tally one part of the panel for the first `n_rows` of `rows`, and return their total."""
    if part < len(panel.strips):
        width = min(panel.strips.shape[2], panel.n_bytes - part * panel.strips.shape[2])
        sums = _tally_bytes(panel.strips[part], width, rows, n_rows, derivatives, units, tallies)
    else:
        sums = _tally_entries(
            panel.starts, panel.entries, rows, n_rows, derivatives, units, tallies
        )
    return total(evens(sums)), total(odds(sums))


@inlined
def _tally_bytes(
    strip: np.ndarray,
    width: int,
    rows: np.ndarray,
    n_rows: int,
    derivatives: np.ndarray,
    units: Units,
    tallies: np.ndarray,
) -> Any:
    sums, stride = repeat((0,), 2), strip.shape[1]
    for i in range(n_rows):
        row, later = np.int64(at(rows, i)), np.int64(at(rows, i + _AHEAD))
        prefetch(strip, later * stride)
        prefetch(derivatives, 2 * later)
        addend = _addend(derivatives, row, units)
        sums = sums + addend
        for byte in range(WIDEST_STRIP):  # a constant, so that the loop is unrolled
            if byte == width:
                break
            _add(tallies, byte * BYTE_CELLS + np.int64(at(strip, row * stride + byte)), addend)
    return sums


@inlined
def _tally_entries(
    starts: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
    n_rows: int,
    derivatives: np.ndarray,
    units: Units,
    tallies: np.ndarray,
) -> Any:
    sums = repeat((0,), 2)
    for i in range(n_rows):
        row, soon = np.int64(at(rows, i)), at(starts, at(rows, min(i + _AHEAD // 4, n_rows - 1)))
        prefetch(starts, at(rows, i + _AHEAD))
        prefetch(entries, soon)
        prefetch(entries, soon + 16)
        addend = _addend(derivatives, row, units)
        sums = sums + addend
        own = entries[at(starts, row) : at(starts, row + 1)]
        for entry in range(len(own)):
            _add(tallies, np.int64(own[entry]), addend)
    return sums


@inlined
def _addend(derivatives: np.ndarray, row: int, units: Units) -> Any:
    """The cell of one row."""
    exact = convert(load(derivatives, 2 * row, 2), np.float64)
    fixed = convert(exact * repeat((1 / units.gradient, 1 / units.hessian), 1), np.int64)
    return fixed & repeat((-1, ~units.count_mask), 1) | repeat((0, 1), 1)


@inlined
def _add(cells: np.ndarray, cell: int, addend: Any) -> None:
    store(cells, 2 * cell, load(cells, 2 * cell, 2) + addend)


@step
def collect(
    members: np.ndarray,
    alive: np.ndarray,
    tallies: np.ndarray,
    sums: tuple[int, int],
    cells: np.ndarray,
    parent: np.ndarray,
) -> None:
    """Turn the tallies of rows whose total is `sums` into their histogram, `cells`.

    Unless `parent` is empty, they are also taken out of it, which leaves their sibling's histogram.
    The tallies are left at zero for the next rows.
    """
    for i in range(len(members)):
        member = members[i]
        own, target = tallies[2 * member.tally :], cells[2 * member.cell :]
        width, whole = member.n_codes - member.lowest, parent[2 * member.cell :]
        if member.usual < 0 and member.span > width:
            if alive[i]:
                _separate_digit(member, own, target)
                _sum_up(member, target, target, whole)
            if member.place * width == member.span:  # the byte's last digit
                own[: 2 * member.span] = 0
        elif alive[i]:
            if member.usual >= 0:
                _fill_in_usual(member, own, sums)
            _sum_up(member, own, target, whole)
        else:
            own[: 2 * member.n_codes] = 0


@inlined
def _sum_up(member: Any, source: np.ndarray, target: np.ndarray, whole: np.ndarray) -> None:
    before = nothing = repeat((0,), _FOUR)
    unordered = member.unordered
    for position in range(0, 2 * member.n_codes, _FOUR):
        four = load(source, position, _FOUR)
        store(source, position, nothing)
        if not unordered:
            four = four + _one_cell_on(four)
            four = four + _two_cells_on(four)
            four, before = four + before, before + _last_cell(four)
        store(target, position, four)
        if len(whole):
            store(whole, position, load(whole, position, _FOUR) - four)


@inlined
def _fill_in_usual(member: Any, tallies: np.ndarray, sums: tuple[int, int]) -> None:
    others = repeat((0,), _FOUR)
    for position in range(0, 2 * member.n_codes, _FOUR):
        others = others + load(tallies, position, _FOUR)
    tallies[2 * member.usual] += sums[0] - total(evens(others))
    tallies[2 * member.usual + 1] += sums[1] - total(odds(others))


@inlined
def _separate_digit(member: Any, tallies: np.ndarray, cells: np.ndarray) -> None:
    """Sum a shared byte's tallies by the member's own digit."""
    width, place = member.n_codes - member.lowest, member.place
    store(cells, 0, repeat((0,), 2))
    for digit in range(width):
        found = repeat((0,), 2)
        for higher in range(digit * place, member.span, width * place):
            for joint in range(higher, higher + place):
                found = found + load(tallies, 2 * joint, 2)
        store(cells, 2 * (member.lowest + digit), found)
