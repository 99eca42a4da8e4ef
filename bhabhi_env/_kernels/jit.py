"""The `kernel` decorator: Numba's JIT with a disk cache that is safe across files.

Numba checks a cached function against its own file only, so it misses an edit to a kernel that
the function calls. Here each module's cache folder is named after its source and the source of
every kernel module that it imports.
"""

import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(rb"^from bhabhi_env\._kernels\.(\w+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing. It runs without reference counts or the GIL."""
    return _compiled(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A `kernel` that only other kernels call. It compiles faster, and is inlined into them."""
    return _compiled(
        function, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that may create arrays."""
    return _compiled(function, _nrt=True)


def _compiled(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if _CACHE is not None and not options.get("no_cpython_wrapper"):
        module = function.__module__.rpartition(".")[2]
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE / f"{module}-{_digest(module)}")
        try:
            dispatcher.enable_caching()
        finally:
            config.CACHE_DIR = usual
    return cast(Function, dispatcher)


@functools.cache
def _digest(module: str) -> str:
    source = (_FOLDER / f"{module}.py").read_bytes()
    imported = "".join(_digest(name.decode()) for name in _IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:12]


def _writable_cache() -> Path | None:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    folders = [Path(chosen) / "bhabhi"] if chosen else []
    for folder in [*folders, _FOLDER / "__pycache__", platformdirs.user_cache_path("bhabhi")]:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once, on standard error, why the first run pauses."""

    said = False

    def on_start(self, event: Any) -> None:
        if self.said or not event.data["dispatcher"].py_func.__module__.startswith(__package__):
            return
        self.said = True
        later = "later runs reuse them" if _CACHE else "set NUMBA_CACHE_DIR to keep them"
        print(f"bhabhi: compiling the game's kernels; {later}.", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


_CACHE = _writable_cache()
event.register("numba:compile", _CompileNotice())
