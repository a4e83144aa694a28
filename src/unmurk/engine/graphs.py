"""Run ONNX graphs with ONNX Runtime. Arrays have channels last and no batch axis."""

import ctypes
import logging
import weakref
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from unmurk import heartbeat
from unmurk.engine.forks import fork_safe_lock
from unmurk.engine.pixels import Pixels
from unmurk.engine.providers import CPU, session_for
from unmurk.errors import UnmurkError

log = logging.getLogger(__name__)
_live: weakref.WeakSet[OnnxGraph] = weakref.WeakSet()


class Graph(Protocol):
    """One of a model's graphs, ready to run."""

    @property
    def metadata(self) -> Mapping[str, str]:
        """An 8-bit graph gives its `step` and `zero` here: each output stands for (value - zero) * step."""

    def __call__(self, *inputs: Pixels) -> Pixels: ...


class OnnxGraph:
    def __init__(self, path: Path, threads: int, provider: str) -> None:
        try:
            self._session = session_for(path.read_bytes(), threads, provider)
            self._inputs = [node.name for node in self._session.get_inputs()]
            self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UnmurkError(f"{path} cannot be loaded", str(error)) from error
        self._path = path
        _live.add(self)
        log.debug("loaded %s for %s, with %d threads", path, provider, threads)
        heartbeat.beat()

    def __call__(self, *inputs: Pixels) -> Pixels:
        try:
            feed = {name: array[None] for name, array in zip(self._inputs, inputs, strict=True)}
            output: Pixels = self._session.run(None, feed)[0][0]
        except MemoryError:
            raise
        except Exception as error:
            if "bad_alloc" in str(error) or "Failed to allocate" in str(error):
                raise MemoryError(str(error)) from error
            raise UnmurkError(f"{self._path} cannot be run, so its model is damaged", str(error)) from error
        heartbeat.beat()
        return output


def onnx_graph(path: Path, threads: int, provider: str = CPU) -> OnnxGraph:
    """The graph in this file, loaded once for each process and again when the file changes."""
    try:
        changed = path.stat().st_mtime_ns
    except OSError:
        raise UnmurkError(f"{path} is missing", "the model folder is incomplete") from None
    with _opening:
        return _cached(path, threads, provider, changed)


@lru_cache(32)
def _cached(path: Path, threads: int, provider: str, changed: int) -> OnnxGraph:
    return OnnxGraph(path, threads, provider)


def _abandon_sessions() -> None:
    """Freeing a session waits for its threads, which a forked child lacks. So the child never frees the parent's."""
    for graph in _live:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(graph))
    _cached.cache_clear()


_opening = fork_safe_lock(_abandon_sessions)
