"""ONNX Runtime's execution providers: which are installed, and how each is set up."""

import json
from functools import cache

import onnxruntime

from unmurk.engine.native import has_feature
from unmurk.errors import UnmurkError

CPU, OPENVINO = "CPUExecutionProvider", "OpenVINOExecutionProvider"

onnxruntime.disable_telemetry_events()  # On Windows, it does not read ORT_DISABLE_TELEMETRY.


@cache
def installed_providers() -> tuple[str, ...]:
    # Azure's is in every build, and only calls remote services.
    return tuple(name for name in onnxruntime.get_available_providers() if name != "AzureExecutionProvider")


def find_provider(device: str) -> str:
    """The provider that "cpu", "openvino" or a full name stands for."""
    provider = {"cpu": CPU, "openvino": OPENVINO}.get(device, device)
    if provider not in installed_providers():
        package = "onnxruntime-openvino" if provider == OPENVINO else "a build that has it"
        raise UnmurkError(
            f"{provider} is not available",
            f"this ONNX Runtime has {', '.join(installed_providers())}; install {package} in its place",
        )
    return provider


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
        own_options = {"device_type": "CPU", "load_config": json.dumps({"CPU": config})}
    session = onnxruntime.InferenceSession(graph, options, [(provider, own_options)], enable_fallback=False)
    if provider not in session.get_providers():  # ONNX Runtime would go on with the CPU's.
        raise RuntimeError(f"{provider} did not start, as when its libraries or its driver are missing")
    return session
