"""How the booster's functions become machine code.

A `kernel` is called from Python, and a `step` from other compiled code. Neither allocates: Python
hands them every buffer, so they need no reference counts, which threads would contend for.
"""

import functools
import gc
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},  # fused multiply-add only: NaN and the order of sums are respected
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=False, **_OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a step that is too small, or too hot, to pay for a call."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def merged(function: Callable[..., Any]) -> Any:
    """A big step with one caller, compiled as part of it: each level of calls is optimised anew."""
    return numba.njit(function, inline="always", **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep the result on disk where that is possible.

    The first call fixes the argument types. Only a first argument named `X`, which is the user's,
    may vary: it is compiled once for each dtype, and then takes any layout.
    """
    takes_table = function.__code__.co_varnames[0] == "X"
    compiled: dict[str, Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        variant = arguments[0].dtype.char if takes_table else ""
        if variant not in compiled:
            types = [numba.typeof(argument) for argument in arguments]
            if takes_table:
                types[0] = types[0].copy(layout="A", readonly=True)
            compiled[variant] = _compile(function, variant, tuple(types))
        return compiled[variant](*arguments)

    return call


def _compile(function: Callable[..., Any], variant: str, types: tuple[Any, ...]) -> Any:
    with global_compiler_lock, _no_collections():
        # Numba names its cache files after the function, and would miss an edit to another module.
        function.__qualname__ = f"{function.__name__}_{variant}_{_source_digest()}"
        try:
            dispatcher = numba.njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # no folder is writable
            dispatcher = numba.njit(function, **_OPTIONS)
        dispatcher.compile(types)
        dispatcher.disable_compile()
    return dispatcher


@contextmanager
def _no_collections() -> Iterator[None]:
    """Numba makes so many objects that searching them for garbage is a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _source_digest() -> str:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([*sources, b"%r" % numba.config.BOUNDSCHECK])).hexdigest()[:12]


class _ExplainTheWait(event.Listener):
    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.said = True
            message = "gbscratch: compiling the booster for this machine; later runs skip this."
            print(message, file=sys.stderr, flush=True)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _ExplainTheWait())
