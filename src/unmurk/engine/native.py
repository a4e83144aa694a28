"""Compile pixel loops with Numba once, then load the machine code without it.

Importing Numba and opening its own cache takes longer than restoring a photo. Loading an object file with llvmlite,
which Numba is built on, takes a few milliseconds.
"""

import contextlib
import ctypes
import hashlib
import inspect
import logging
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm
from numpy.typing import NDArray
from platformdirs import user_cache_path

from unmurk import heartbeat
from unmurk.atomic import atomic_write
from unmurk.engine.forks import fork_safe_lock

_ENTRY = "kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size
_compiling = fork_safe_lock()

log = logging.getLogger(__name__)


def native(loop: Callable[..., None]) -> Callable[..., None]:
    """Run `loop` as machine code, with the GIL released.

    Arrays arrive as pointers to their first element, so `loop` indexes them flat and nothing checks its bounds. Python
    ints arrive as 64-bit integers and floats as float32. It may call plain functions from its own module, and take
    constants only from there, since that file's text decides when to compile again.
    """
    loaded: dict[tuple[Any, ...], Callable[..., None]] = {}

    @wraps(loop)
    def call(*arguments: Any) -> None:
        arguments = tuple(value.item() if isinstance(value, np.generic) else value for value in arguments)
        kinds = tuple(value.dtype if isinstance(value, np.ndarray) else type(value) for value in arguments)
        if kinds not in loaded:
            with _compiling:
                if kinds not in loaded:
                    loaded[kinds] = _load(_machine_code(loop, kinds), kinds)
        loaded[kinds](*[value.ctypes.data if isinstance(value, np.ndarray) else value for value in arguments])

    return call


def scratch(floats: int) -> NDArray[np.float32]:
    """Zeros that start at a cache line: a vector that straddles two takes twice as long to load."""
    spare = np.zeros(floats + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :]


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the name then implies them
        return llvm.get_host_cpu_name(), ""


@cache
def has_feature(name: str) -> bool:
    """Whether this CPU has a feature, by LLVM's name for it."""
    with _compiling:  # llvmlite has a lock of its own, which a fork must not inherit held.
        return f"+{name}" in _processor()[1].split(",")


@cache
def sums_saturate() -> bool:
    """Whether this CPU's 8-bit convolutions add pairs of products in 16 bits, as x86 does without VNNI."""
    with _compiling:
        is_x86 = llvm.get_process_triple().startswith("x86")
    return is_x86 and not has_feature("avx512vnni") and not has_feature("avxvnni")


def _target() -> llvm.TargetMachine:
    name, features = _processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(name, features, opt=3, jit=True)


def _machine_code(loop: Callable[..., None], kinds: tuple[Any, ...]) -> bytes:
    files = inspect.getfile(loop), __file__, Path(__file__).with_name("lowering.py")
    sources = [Path(file).read_bytes() for file in files]
    key = hashlib.sha256(repr((sources, kinds, _processor(), llvmlite.__version__)).encode()).hexdigest()
    folder = _cache_folder()
    path = folder and folder / f"{loop.__name__}-{key[:24]}"
    with contextlib.suppress(OSError):
        stored = path.read_bytes() if path else b""
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    log.debug("compiling %s, to be kept in %s", loop.__name__, path)
    code = _compile(loop, kinds)
    heartbeat.beat()
    if path:
        with contextlib.suppress(OSError):  # A read-only home only means compiling in every process.
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with atomic_write(path, durable=False) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
    return code


def _cache_folder() -> Path | None:
    """None where the user has no home folder."""
    try:
        return user_cache_path("unmurk")
    except RuntimeError:
        return None


def _compile(loop: Callable[..., None], kinds: tuple[Any, ...]) -> bytes:
    from unmurk.engine.lowering import lower

    text, entry = lower(loop, kinds)
    module = llvm.parse_assembly(text)
    module.get_function(entry).name = _ENTRY
    target = _target()
    _optimise(module, target)
    return bytes(target.emit_object(module))


def _optimise(module: llvm.ModuleRef, target: llvm.TargetMachine) -> None:
    """This also removes the error handling around the loop, whose calls into Numba would crash a process without it."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != _ENTRY:
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(target, tuning)
    builder.getModulePassManager().run(module, builder)
    if outside := [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]:
        raise TypeError(f"a native loop may not raise or allocate, but this one calls {', '.join(outside)}")


def _load(code: bytes, kinds: tuple[Any, ...]) -> Callable[..., None]:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    scalars: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_float}
    prototype = ctypes.CFUNCTYPE(None, *[scalars.get(kind, ctypes.c_void_p) for kind in kinds])
    function: Any = prototype(engine.get_function_address(_ENTRY))
    function.engine = engine  # the code lives as long as its engine
    return function
