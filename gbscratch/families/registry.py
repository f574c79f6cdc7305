"""Finds a family: among the built-ins, the installed plug-ins, or in a file."""

import inspect
import runpy
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd

from gbscratch.errors import InputError, suggest
from gbscratch.families.adaboost import AdaBoost
from gbscratch.families.base import Family
from gbscratch.families.baseline import Baseline
from gbscratch.families.catboost import CatBoost
from gbscratch.families.forest import Forest
from gbscratch.families.gbscratch import GBScratch
from gbscratch.families.histgb import HistGB
from gbscratch.families.lightgbm import LightGBM
from gbscratch.families.linear import Linear
from gbscratch.families.svm import SVM
from gbscratch.families.textbook import Textbook
from gbscratch.families.xgboost import XGBoost

ENTRY_POINT_GROUP = "gbscratch.families"
_BY_DEFAULT = (GBScratch, HistGB, XGBoost, LightGBM, CatBoost, Forest, SVM, Baseline)
_ON_REQUEST = (Linear, AdaBoost, Textbook)
BUILT_IN: dict[str, type[Family]] = {family.name: family for family in (*_BY_DEFAULT, *_ON_REQUEST)}
DEFAULT_FAMILIES = tuple(family.name for family in _BY_DEFAULT)
PLUG_IN_MODULE = "<gbscratch plug-in>"  # cannot be imported, so its classes are pickled by value


def family_names() -> list[str]:
    """The built-in families, then the installed ones."""
    installed = entry_points(group=ENTRY_POINT_GROUP).names
    return [*BUILT_IN, *sorted(installed - BUILT_IN.keys())]


def family_named(name: str, where: str = "") -> type[Family]:
    """A built-in or installed family. `where` opens the message if there is none."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in family_names():
        raise InputError(f'{where}there is no family "{name}". {suggest(name, family_names())}')
    try:
        found = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    except Exception as error:
        raise InputError(
            f'{where}the plug-in "{name}" fails to load ({error!r}). Mend or uninstall it.'
        ) from error
    return require_family(found, where)


def family_in_file(path: Path, where: str = "") -> type[Family]:
    """The one Family that a Python file defines."""
    if not path.is_file():
        raise InputError(f"{where}there is no file {path}. Check the path.")
    try:
        defined = runpy.run_path(str(path), run_name=PLUG_IN_MODULE)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{where}{path} imports {error.name}, which is not found. Install it, or name its "
            "folder in PYTHONPATH."
        ) from error
    except Exception as error:
        raise InputError(f"{where}{path} fails to run ({error!r}). Mend it there.") from error
    found = {
        value
        for value in defined.values()
        if inspect.isclass(value)
        and issubclass(value, Family)
        and value.__module__ == PLUG_IN_MODULE
    }
    found -= {base for family in found for base in family.__mro__[1:]}
    if len(found) != 1:
        raise InputError(f"{where}{path} defines {len(found)} subclasses of Family. Define one.")
    return require_family(found.pop(), where)


def require_family(candidate: object, where: str) -> type[Family]:
    """The candidate, if it is a Family class with nothing left to write."""
    if not (inspect.isclass(candidate) and issubclass(candidate, Family)):
        raise InputError(
            f"{where}{candidate!r} is not a subclass of Family. For a scikit-learn estimator, "
            'write estimator = "module:Class" under [family.NAME].'
        )
    if missing := sorted(candidate.__abstractmethods__):
        raise InputError(f"{where}{candidate.__name__} has no {missing[0]} method. Write one.")
    return candidate


def describe(family: type[Family]) -> str:
    """The first line of the family's docstring."""
    return (family.__doc__ or "").strip().partition("\n")[0]


def list_families() -> pd.DataFrame:
    """A row for each built-in or installed family: name, default, tasks, description."""
    rows = []
    for name in family_names():
        try:
            family = family_named(name)
        except InputError as error:  # one broken plug-in must not hide the others
            rows.append((name, False, "", str(error)))
        else:
            rows.append((name, name in DEFAULT_FAMILIES, ", ".join(family.tasks), describe(family)))
    return pd.DataFrame(rows, columns=["name", "default", "tasks", "description"])
