"""ONNX Runtime's execution providers: which are installed, and how each is set up."""

import json
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import onnxruntime

from unmurk.engine.forks import fork_safe_lock
from unmurk.engine.native import has_feature
from unmurk.errors import UnmurkError

CPU, OPENVINO, WEBGPU = "CPUExecutionProvider", "OpenVINOExecutionProvider", "WebGpuExecutionProvider"

_SHORT_NAMES = {"cpu": CPU, "openvino": OPENVINO, "webgpu": WEBGPU}
# These install beside ONNX Runtime. Each has its module, and what it needs of the machine.
_PLUGINS = {
    OPENVINO: ("onnxruntime_ep_openvino", "an Intel CPU"),
    WEBGPU: ("onnxruntime_ep_webgpu", "a GPU and its driver"),
}
_registering = fork_safe_lock()

onnxruntime.disable_telemetry_events()  # On Windows, it does not read ORT_DISABLE_TELEMETRY.


def is_available(provider: str) -> bool:
    return _plugin_device(provider) is not None if provider in _PLUGINS else provider in _built_in()


def find_provider(device: str) -> str:
    """The provider that a short or a full name stands for."""
    provider = _SHORT_NAMES.get(device, device)
    if is_available(provider):
        return provider
    if provider in _PLUGINS:
        module, needs = _PLUGINS[provider]
        fix = f"it needs {needs}" if find_spec(module) else f"install {module.replace('_', '-')}; it needs {needs}"
    else:
        fix = f"this ONNX Runtime has {', '.join(_built_in())}; install a build that has it in its place"
    raise UnmurkError(f"{provider} is not available", fix)


def session_for(graph: bytes, threads: int, provider: str) -> onnxruntime.InferenceSession:
    """From bytes, a graph has no folder in which to look for other files."""
    options, own_options = onnxruntime.SessionOptions(), {}
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Failures arrive as exceptions, and the library never prints.
    options.enable_mem_pattern = False  # It would keep a buffer for every size of tile.
    # Idle threads would otherwise spin on the cores that the pixel loops and the codecs need next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if provider == OPENVINO:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It has its own.
        precision = "bf16" if has_feature("avx512bf16") else "f32"
        config = {"INFERENCE_NUM_THREADS": str(threads), "INFERENCE_PRECISION_HINT": precision}
        own_options = {"load_config": json.dumps({"CPU": config})}
    if provider in _PLUGINS:
        options.add_provider_for_devices([_plugin_device(provider)], own_options)
    built_in = None if provider in _PLUGINS else [provider]
    session = onnxruntime.InferenceSession(graph, options, built_in, enable_fallback=False)
    if provider not in session.get_providers():  # ONNX Runtime would go on with the CPU's.
        raise RuntimeError(f"{provider} did not start, as when its libraries or its driver are missing")
    return session


def _built_in() -> list[str]:
    # Azure's is in every build, and only calls remote services.
    return [name for name in onnxruntime.get_available_providers() if name != "AzureExecutionProvider"]


def _plugin_device(provider: str) -> onnxruntime.OrtEpDevice | None:
    with _registering:
        if not _is_registered(provider):
            return None
    devices = (device for device in onnxruntime.get_ep_devices() if device.ep_name == provider)
    # OpenVINO also offers GPUs and NPUs, which compute in 16 bits.
    return next((device for device in devices if device.ep_metadata.get("ov_device", "CPU") == "CPU"), None)


@cache
def _is_registered(provider: str) -> bool:
    """Register a plugin on first use, if it is installed."""
    module, _ = _PLUGINS[provider]
    if find_spec(module) is None:
        return False
    onnxruntime.register_execution_provider_library(module, import_module(module).get_library_path())
    return True
