"""The `kernel` decorators: Numba's JIT, with our own disk cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from bhabhi_env._kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_NAMES: set[str] = set()  # the cache and the machine code both know a kernel only by its name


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
    name = f"{function.__module__}.{function.__name__}"
    if name in _NAMES:
        raise RuntimeError(
            f"two kernels are named {name}, and one would run the other's code. Give each closure "
            "its own __name__ and __qualname__; after an edit, restart Python rather than reload"
        )
    _NAMES.add(name)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not options.get("no_cpython_wrapper"):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
