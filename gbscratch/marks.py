"""Marks that tell one state of the code from another: a version, or a hash of the source.

It needs only the standard library, so that any process can check its own code cheaply.
"""

import ast
import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

SOURCE = "source "
"""Opens the mark of a module that is known by its text, and not by a version."""
BY_VALUE = ("plug-in", "class")
"""The names under which code is marked that travels with each fit, and needs no installing."""


def source_mark(source: bytes) -> str:
    """The mark of a text."""
    return SOURCE + hashlib.sha256(source).hexdigest()


def trace(modules: Iterable[str]) -> dict[str, str]:
    """Marks these modules and all that they import, without running any.

    A module of this package or of the user is known by its source, a library by its version.
    """
    found, seen, pending = {"python": platform.python_version()}, set(), list(modules)
    libraries_of = cache(_libraries)
    while pending:
        module = pending.pop()
        top = module.partition(".")[0]
        if module in seen or top in sys.stdlib_module_names or top == "__main__":
            continue
        seen.add(module)
        if libraries := libraries_of(top):
            found |= libraries
        elif path := _source_file(module):
            source = path.read_bytes()
            found[module] = source_mark(source)
            if path.suffix == ".py":
                parent = module.rpartition(".")[0]
                pending += imports(source, module if path.stem == "__init__" else parent)
                pending += [parent] if parent else []  # importing a module runs its package too
    return found


def differences(code: Mapping[str, str]) -> list[str]:
    """A phrase for each way in which this process's code departs from those marks."""
    phrases = []
    for name, mark in sorted(code.items()):
        if name in BY_VALUE:
            continue
        if not mark.startswith(SOURCE):
            if (version := _version(name)) != mark:
                phrases.append(f"{name} {version} instead of {mark}" if version else f"no {name}")
        elif (path := _source_file(name)) is None:
            phrases.append(f"no {name}")
        elif source_mark(path.read_bytes()) != mark:
            phrases.append(f"other code in {name}")
    return phrases


def omit_own_package(code: Mapping[str, str]) -> dict[str, str]:
    """The fingerprints of everything but gbscratch's modules, which have format versions."""
    return {name: mark for name, mark in code.items() if name.partition(".")[0] != "gbscratch"}


def users_own(code: Mapping[str, str]) -> dict[str, str]:
    """The marks of the modules that the user wrote, which a pickle names and does not hold."""
    return {
        name: mark
        for name, mark in omit_own_package(code).items()
        if mark.startswith(SOURCE) and name not in BY_VALUE
        if not _libraries(name.partition(".")[0])  # Model format 1 lists some libraries by source
    }


def is_python_compatible(code: Mapping[str, str]) -> bool:
    """False if `code` was pickled by value, as bytecode, under another minor version of Python."""
    if code.keys().isdisjoint(BY_VALUE):
        return True
    return tuple(code["python"].split(".")[:2]) == platform.python_version_tuple()[:2]


@cache
def imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that the source imports, in any function. Not all of them are modules."""

    def names(statements: Iterable[ast.AST]) -> Iterator[str]:
        for node in statements:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield module
                yield from (f"{module}.{alias.name}" for alias in node.names)
            elif not isinstance(node, ast.expr):  # most nodes are, and none can hold an import
                yield from names(ast.iter_child_nodes(node))

    found = tuple(names([ast.parse(source)]))
    # This package offers its booster lazily, so no import statement leads there.
    uses_booster = "gbscratch" in found and b"GBScratch" in source
    return (*found, "gbscratch.boosting.estimators") if uses_booster else found


def _locate(top: str) -> Path | None:
    """The folder of a top-level package, or the file of a top-level module."""
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was made in memory
        return None
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place) if place else None


def _source_file(module: str) -> Path | None:
    top, *rest = module.split(".")
    if (place := _locate(top)) is None:
        return None
    path = place.joinpath(*rest)
    candidates = (path / "__init__.py", path.with_name(f"{path.name}.py"), path)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _version(name: str) -> str | None:
    try:
        return platform.python_version() if name == "python" else metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _libraries(top: str) -> dict[str, str]:
    """The installed distributions that provide a top-level module, with their versions."""
    place = None if top == "gbscratch" else _locate(top)
    return _providers(top, place.parent) if place else {}


@cache
def _providers(top: str, site: Path) -> dict[str, str]:
    """`metadata.packages_distributions` would parse every library's metadata, in half a second."""
    starts = [f"\n{top}{end}" for end in "/.\n"]
    found = [each for each, names in _listings(site) if any(start in names for start in starts)]
    return {fields["Name"]: fields["Version"] for fields in (each.metadata for each in found)}


@cache
def _listings(site: Path) -> list[tuple[metadata.Distribution, str]]:
    """Each distribution in a folder, with its modules or else its files, one on each line."""
    is_site_directory = not {"site-packages", "dist-packages"}.isdisjoint(site.parts)
    return [
        (each, f"\n{each.read_text('top_level.txt') or each.read_text('RECORD') or ''}\n")
        for each in metadata.distributions(path=[str(site)])
        # `pip install --target` writes a RECORD. The .egg-info of a source checkout has none.
        if is_site_directory or each.read_text("RECORD")
    ]
