"""The other runtimes that against_peers.py times: TensorFlow Lite and OpenVINO."""
import ctypes
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional

import numpy as np
import tensorflow as tf

ROUND_MS = 250
LEAST_RUNS = 3
Resolver = tf.lite.experimental.OpResolverType


@dataclass
class Job:
    model: Path  # a .tflite file whose inputs have no open sizes
    inputs: list[bytes]
    threads: int


def median_ms(prepare: Callable[[], object], run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < ROUND_MS or len(times) < LEAST_RUNS:
        prepare()
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def tflite_ms(resolver: Any, job: Job) -> float:
    """The interpreter's threads end with the round."""
    interpreter = tf.lite.Interpreter(str(job.model), num_threads=job.threads,
                                      experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    inputs = [(detail["index"], np.frombuffer(data, detail["dtype"]).reshape(detail["shape"]))
              for detail, data in zip(interpreter.get_input_details(), job.inputs)]
    return median_ms(lambda: [interpreter.set_tensor(*each) for each in inputs], interpreter.invoke)


class OpenVinoError(Exception):
    pass


class OpenVino:
    """OpenVINO's CPU plug-in, through its C library."""

    def __init__(self, prefix: Path) -> None:
        self.library = ctypes.CDLL(str(min(prefix.glob("lib/libopenvino_c.so*"))))

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, f"ov_{function}")(*arguments):
            raise OpenVinoError(f"ov_{function} gave status {status}")

    def fill(self, tensor: ctypes.c_void_p, data: bytes) -> None:
        size, address = ctypes.c_size_t(), ctypes.c_void_p()
        self.call("tensor_get_byte_size", tensor, ctypes.byref(size))
        # It would run an open batch as an empty one, and in no time.
        if size.value != len(data):
            raise OpenVinoError(f"its input has {size.value} bytes, and the file {len(data)}")
        self.call("tensor_data", tensor, ctypes.byref(address))
        ctypes.memmove(address, data, len(data))

    def ms(self, job: Job) -> Optional[float]:
        """None if it cannot run the model."""
        try:
            with ExitStack() as stack:
                return self.run_round(job, stack)
        except OpenVinoError as error:
            print(f"OpenVINO cannot run the model: {error}", file=sys.stderr)
        return None

    def run_round(self, job: Job, stack: ExitStack) -> float:
        def make(kind: str, function: str, *before: object, after: tuple[bytes, ...] = ()) -> Any:
            handle = ctypes.c_void_p()
            self.call(function, *before, ctypes.byref(handle), *after)
            stack.callback(getattr(self.library, f"ov_{kind}_free"), handle)
            return handle

        core = make("core", "core_create")
        model = make("model", "core_read_model", core, bytes(job.model), None)
        # Pinning would outlast the round, and hold our own runs to one core.
        properties = (b"PERFORMANCE_HINT", b"LATENCY", b"ENABLE_CPU_PINNING", b"NO",
                      b"INFERENCE_NUM_THREADS", b"%d" % job.threads)
        compiled = make("compiled_model", "core_compile_model", core, model, b"CPU",
                        ctypes.c_size_t(len(properties)), after=properties)
        request = make("infer_request", "compiled_model_create_infer_request", compiled)
        for index, data in enumerate(job.inputs):
            self.fill(make("tensor", "infer_request_get_input_tensor_by_index", request,
                           ctypes.c_size_t(index)), data)
        return median_ms(lambda: None, lambda: self.call("infer_request_infer", request))


Peer = Callable[[Job], Optional[float]]


def all_peers(openvino_prefix: Path) -> dict[str, list[Peer]]:
    """Each runtime's ways to run a model, of which the fastest counts."""
    return {"TFLite": [lambda job: tflite_ms(Resolver.AUTO, job),
                       lambda job: tflite_ms(Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES, job)],
            "OpenVINO": [OpenVino(openvino_prefix).ms]}
