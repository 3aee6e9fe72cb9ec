"""How numba kernels are compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

CORES: int = vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"]  # those that this process may use

# Sums may be reordered, so that they vectorise, but infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}
_defining = Lock()  # numba's cache folder is a global, and two threads may be importing kernels


@cache
def _cache_folder(package: Path) -> Path:
    """A folder named after every source that a package's kernels can draw on.

    numba notices changes to a kernel's own file only, so it would run stale code after an upgrade that changed a table.
    """
    sources = [*sorted(package.glob("*.py")), Path(__file__), Path(__file__).with_name("lanes.py")]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return Path(vars(numba.config)["CACHE_DIR"] or package / "__pycache__") / digest


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    config = vars(numba.config)
    with _defining:
        usual = config["CACHE_DIR"]
        config["CACHE_DIR"] = str(_cache_folder(Path(inspect.getfile(function)).parent))
        try:
            return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
        finally:
            config["CACHE_DIR"] = usual


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


@contextmanager
def on_compile(announce: Callable[[], None], *, once: bool = True) -> Iterator[None]:
    """Call `announce` when numba has to compile something that is not in its cache."""
    announce = cache(announce) if once else announce

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            announce()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:run_pass", Listener()):
        yield


def wait_for_compiler() -> None:
    with global_compiler_lock:
        pass
