"""Splitting: the best cut of a node, from its histogram.

A leaf with gradient sum G and hessian sum H takes the Newton step -G / (H + l2), which lowers the
loss by half of G² / (H + l2). A split's gain is the children's G² / (H + l2) less the parent's.
Sixteen cuts are tried at once, in single precision, in units that make the node's H + l2 equal 1.
"""

from typing import Any, NamedTuple

import numpy as np

from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.histogram import Units
from gbscratch.boosting.lanes import (
    as_bits,
    at,
    convert,
    evens,
    largest,
    load,
    odds,
    repeat,
    smallest,
    view,
    where,
)
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.sampling import uniform
from gbscratch.boosting.subsets import SortedLevels, sort_levels, subset_of

_WIDTH = 16
_PAIRS = 2 * _WIDTH
_CODES = np.arange(_WIDTH, dtype=np.int32)
_CRAMPED = 12  # in a node of under this many leaves' rows, many cuts leave a side too few
_ROUNDING = 2e-7  # of a share of the hessian, in single precision

CUT = np.dtype(
    [
        ("gain", "f8"),  # 0 for no cut
        ("merit", "f8"),  # the gain as the scan has it
        ("feature", "i8"),
        ("low", "i8"),  # rows with codes low..high are the left side
        ("high", "i8"),
        ("subset", "i8"),  # or, if not 0, those with these codes
        ("direction", "i8"),
        ("gradient", "i8"),  # the left side's sums
        ("hessian", "i8"),
    ]
)


class _Node(NamedTuple):
    """A node's sums and limits, as the scan wants them."""

    gradient_unit: float
    hessian_unit: float
    gradient: float
    l1: float
    l2: float
    lower: float
    upper: float
    count_mask: int
    min_rows: int
    max_rows: int
    min_hessian: float


@inlined
def newton_step(gradient: Any, hessian: Any, l1: float, lower: float, upper: float) -> Any:
    """The best leaf value within bounds, for scalars or lanes. `hessian` includes the L2 term."""
    return min(max((min(max(gradient, -l1), l1) - gradient) / hessian, lower), upper)


@inlined
def _worth(gradient: Any, hessian: Any, l1: float, value: Any) -> Any:
    """Twice the fall in loss when a leaf takes `value`."""
    return (gradient * -2 - hessian * value) * value - max(value, 0 - value) * (2 * l1)


@inlined
def _free_gains(node: _Node, gradient: Any, left: Any, right: Any) -> Any:
    """Gains plus a constant, from each side's surplus over the parent's step: nothing cancels."""
    surplus = gradient - left * node.gradient
    other = surplus + node.gradient * node.l2
    return (surplus * surplus * right + other * other * left) / (left * right)


@inlined
def _bound_gains(node: _Node, gradient: Any, left: Any, right: Any, direction: int) -> Any:
    """Gains plus a constant, under an L1 penalty or monotonic constraints."""
    other = node.gradient - gradient
    left_value = newton_step(gradient, left, node.l1, node.lower, node.upper)
    right_value = newton_step(other, right, node.l1, node.lower, node.upper)
    worth = _worth(gradient, left, node.l1, left_value) + _worth(other, right, node.l1, right_value)
    return where((right_value - left_value) * direction >= 0, worth, -np.inf)


@inlined  # a call would copy a hundred words of arguments for every batch of features
def improve_cut(
    members: np.ndarray,
    cells: np.ndarray,
    alive: np.ndarray,
    allowed: np.ndarray,
    leaf: Any,
    units: Units,
    rules: Rules,
    levels: SortedLevels,
    key: int,
    cut: Any,
) -> None:
    """Replace `cut` if an `allowed` one of these members has a better, and mark those that die.

    Equal gains go to the first feature, so it does not matter which thread holds which.
    """
    n_rows, weight = leaf.hessian & units.count_mask, leaf.hessian * units.hessian + rules.l2
    typical_step = units.gradient / units.hessian
    gradient_unit, gain_unit = units.hessian / weight, typical_step**2 * weight
    node = _Node(
        gradient_unit,
        units.hessian / weight,
        leaf.gradient * gradient_unit,
        rules.l1 / (typical_step * weight),
        rules.l2 / weight,
        leaf.lower / typical_step,
        leaf.upper / typical_step,
        units.count_mask,
        rules.min_rows,
        n_rows - rules.min_rows,
        rules.l2 / weight + max(rules.min_hessian / weight - _ROUNDING, 2 * _ROUNDING),
    )
    bound = rules.monotonic or rules.l1 > 0
    if bound:
        value = newton_step(node.gradient, 1.0, node.l1, node.lower, node.upper)
        unsplit = _worth(node.gradient, 1.0, node.l1, value)
    else:
        unsplit = node.l2 * node.gradient**2
    rounding = 1e-6 * abs(unsplit) + 1e-9 * node.gradient**2 + 1e-30
    best = np.float32(unsplit + max(rules.min_gain / gain_unit, rounding))

    if cut.feature >= 0:
        best = np.float32(cut.merit)
    for i in range(len(members)):
        member = members[i]
        if not (alive[i] and allowed[member.column]):
            continue
        sums, n_codes = cells[2 * member.cell :], np.int64(member.n_codes)
        if member.unordered:
            sums, n_codes = (
                levels.sums,
                sort_levels(sums[: 2 * n_codes], leaf, units, rules, levels),
            )
        # Running sums put missing values on the left. Taking them out tries them on the right.
        has_missing = not member.unordered and sums[1] != 0
        splittable = member.unordered and n_codes > 1  # in another order, if not in this one
        for low in range(1 + has_missing):
            skipped, tried = (low * sums[0], low * sums[1]), (0, n_codes)
            if rules.random_cuts:
                tried = _draw_cut(sums, n_codes, skipped, node, uniform(key, member.feature))
            gains, codes, enough_rows = _scan(sums, tried, skipped, node, bound, member.direction)
            splittable |= enough_rows
            if as_bits(gains >= best) and (largest(gains) > best or member.feature < cut.feature):
                best = largest(gains)
                cut.low, cut.high = low, smallest(where(gains == best, codes, 256))
                _describe(cut, member, sums, levels.order[:n_codes], leaf, units)
        alive[i] = splittable
    if cut.feature >= 0:
        cut.merit, cut.gain = best, (best - unsplit) * gain_unit


@step
def _describe(
    cut: Any, member: Any, sums: np.ndarray, order: np.ndarray, leaf: Any, units: Units
) -> None:
    """Complete a cut from its `low` and `high`. Codes that the node lacks join its larger side."""
    cut.feature, cut.direction, cut.subset = member.feature, member.direction, 0
    cut.gradient = sums[2 * cut.high] - cut.low * sums[0]
    cut.hessian = sums[2 * cut.high + 1] - cut.low * sums[1]
    left_is_smaller = 2 * (cut.hessian & units.count_mask) < leaf.hessian & units.count_mask
    if member.unordered and left_is_smaller:
        cut.subset = subset_of(order[: cut.high + 1])
    elif member.unordered:
        cut.subset = subset_of(order[cut.high + 1 :])
        cut.gradient, cut.hessian = leaf.gradient - cut.gradient, leaf.hessian - cut.hessian
    elif left_is_smaller and sums[1] == 0:
        cut.low = 1


@inlined
def _draw_cut(
    cells: np.ndarray, n_codes: int, skipped: tuple[int, int], node: _Node, draw: float
) -> tuple[int, int]:
    """A range of one code, drawn from those that leave both sides enough rows; or an empty one.

    The best of many cuts partly fits noise. Random ones also smooth the steps of the trees' sum.
    """
    n_skipped = skipped[1] & node.count_mask
    first = _count_cuts(cells, n_codes, node.min_rows + n_skipped - 1, node.count_mask)
    n_cuts = _count_cuts(cells, n_codes, node.max_rows + n_skipped, node.count_mask) - first
    first += int(draw * max(n_cuts, 0))
    return first, first + (n_cuts > 0)


@inlined
def _count_cuts(cells: np.ndarray, n_codes: int, most_rows: int, count_mask: int) -> int:
    """How many cuts have at most so many rows on their left, by bisection."""
    found = 0
    while n_codes > 1:
        half = n_codes // 2
        found += half * ((at(cells, 2 * (found + half) - 1) & count_mask) <= most_rows)
        n_codes -= half
    return found


@inlined
def _scan(
    cells: np.ndarray,
    tried: tuple[int, int],
    skipped: tuple[int, int],
    node: _Node,
    bound: bool,
    direction: int,
) -> tuple[Any, Any, bool]:
    """Each lane's best gain and code among those `tried`, and whether any leaves enough rows."""
    best = repeat((np.float32(-np.inf),), _WIDTH)
    codes = best_codes = load(_CODES, 0, _WIDTH)
    any_enough, n_skipped = codes < 0, skipped[1] & node.count_mask
    fewest, most = node.min_rows + n_skipped, node.max_rows + n_skipped
    first, stop = tried
    if node.max_rows < _CRAMPED * node.min_rows:
        for start in range(first + _WIDTH, tried[1], _WIDTH):
            n_before = at(cells, 2 * start - 1) & node.count_mask
            first, stop = first + _WIDTH * (n_before < fewest), stop - _WIDTH * (n_before > most)
    codes = codes + first
    for start in range(first, stop, _WIDTH):
        pairs = load(cells, 2 * start, _PAIRS)
        gradients, hessians = evens(pairs), odds(pairs)
        n_rows = evens(view(hessians, np.int32)) & node.count_mask
        enough = (codes < tried[1]) & (n_rows >= fewest) & (n_rows <= most)

        gradient = convert(gradients, np.float32) * node.gradient_unit
        gradient = gradient - skipped[0] * node.gradient_unit
        hessian = convert(hessians, np.float32) * node.hessian_unit - skipped[1] * node.hessian_unit
        left, right = hessian + node.l2, 1 - hessian
        if bound:
            gains = _bound_gains(node, gradient, left, right, direction)
        else:
            gains = _free_gains(node, gradient, left, right)

        better = enough & (min(left, right) >= node.min_hessian) & (gains > best)
        best, best_codes = where(better, gains, best), where(better, codes, best_codes)
        any_enough = any_enough | enough
        codes = codes + _WIDTH
    return best, best_codes, as_bits(any_enough) != 0
