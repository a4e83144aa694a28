"""Turn a pixel loop into LLVM IR with Numba. `engine.native` makes the machine code."""

import inspect
from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

# NumPy's rules for division raise nothing.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nnan", "nsz"}}
_SCALARS = {int: numba.int64, float: numba.float32}


def lower(loop: Callable[..., None], kinds: tuple[Any, ...]) -> tuple[str, str]:
    """Unoptimised IR for arguments of these types or dtypes, and the name in it of the function that C may call."""
    for helper in _helpers(loop):
        register_jitable(forceinline=True, **_OPTIONS)(helper)
    parameters = [_SCALARS.get(kind) or numba.types.CPointer(numba.from_dtype(kind)) for kind in kinds]
    lowered = numba.cfunc(numba.void(*parameters), pipeline_class=_LinkingCompiler, **_OPTIONS)(loop)
    return lowered.inspect_llvm(), lowered.native_name


def _helpers(loop: Callable[..., None]) -> list[Callable[..., Any]]:
    """The plain functions that a loop names, and those that they name."""
    found: list[Callable[..., Any]] = [loop]
    for function in found:
        named = (function.__globals__.get(name) for name in function.__code__.co_names)
        found += [each for each in named if inspect.isfunction(each) and each not in found]
    return found[1:]


class _LinkingLibrary(JITCodeLibrary):
    """Numba would optimise the loop and make machine code that is never run. That is 30% of the compiling time."""

    def _skip(self, *arguments: object) -> None:
        pass

    _optimize_functions = _optimize_final_module = _finalize_final_module = _skip

    def get_pointer_to_function(self, name: str) -> int:
        self.finalize()  # Links the helpers in.
        return 0


class _LinkingCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _LinkingLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()
