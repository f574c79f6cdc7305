"""When two spellings are one label."""

from collections.abc import Sequence

from gbscratch.data.dataset import Label

TRUE_WORDS = frozenset({"true", "yes", "t", "y", "1"})
FALSE_WORDS = frozenset({"false", "no", "f", "n", "0", "-1"})


def likeness(label: Label) -> str | float:
    """What is left of a label after a spreadsheet or a frame has typed it: "007" is 7."""
    text = str(label).strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return text
    return number if abs(number) < 2**53 else text  # larger codes would be rounded together


def truth(label: Label) -> bool | None:
    """True for 1, true or yes; False for 0, -1, false or no; otherwise None."""
    key = likeness(label)
    if key == 1 or key in TRUE_WORDS:
        return True
    return False if key in (0, -1) or key in FALSE_WORDS else None


def are_true_and_false(labels: Sequence[Label]) -> bool:
    """Whether the labels are a pair like 0 and 1, or no and yes."""
    return len(labels) == 2 and set(map(truth, labels)) == {True, False}


def find_label(wanted: Label, labels: Sequence[Label]) -> int | None:
    """The position of the label that `wanted` spells, if there is one."""
    for key in (str, likeness, truth) if are_true_and_false(labels) else (str, likeness):
        keys = [key(label) for label in labels]
        if key(wanted) in keys:
            return keys.index(key(wanted))
    return None
