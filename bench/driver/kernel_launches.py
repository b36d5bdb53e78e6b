"""A launch from Python on arrays that are on the device, by firth and by PyOpenCL in turns.

It prints a JSON line for each. The kernel does next to nothing, so the time is that of the calls.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.util import find_spec

import numpy as np

import firth
from driver.array_job import Array
from driver.results import Result, Role

SOURCE = """
kernel void accumulate(global const float* x, global float* y, float factor, int count) {
  const int i = get_global_id(0);
  if (i < count) y[i] += factor * x[i];
}"""
X = np.arange(64, dtype=np.float32) % 4  # Its sums are exact.


@dataclass(frozen=True)
class Launcher:
    name: str
    role: Role
    launch: Callable[[int], None]  # That many times, and then it waits.
    fetch: Callable[[], Array]


def with_firth(kernel: firth.Kernel) -> Launcher:
    x, y = (firth.to_device(values, kernel.devices[0]) for values in (X, np.zeros_like(X)))

    def launch(times: int) -> None:
        for _ in range(times):
            kernel(64, x, y, 1.0, 64)
        y.wait()

    return Launcher("firth.Kernel", "firth", launch, y.numpy)


def with_pyopencl(name: str) -> Launcher | None:
    """Its quickest way: a kernel object that is kept, and told the types of its numbers."""
    import pyopencl as cl

    found = [d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == name]
    if not found:
        return None
    queue = cl.CommandQueue(cl.Context(found[:1]))
    kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(), "accumulate")
    kernel.set_scalar_arg_dtypes([None, None, np.float32, np.int32])
    copied = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    x, y = (cl.Buffer(queue.context, copied, hostbuf=values) for values in (X, np.zeros_like(X)))

    def launch(times: int) -> None:
        for _ in range(times):
            kernel(queue, (64,), None, x, y, 1.0, 64)
        queue.finish()

    def fetch() -> Array:
        values = np.empty_like(X)
        cl.enqueue_copy(queue, values, y)
        return values

    return Launcher("PyOpenCL", "peer", launch, fetch)


def main() -> None:
    device, launches, rounds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    kernel = firth.Kernel(SOURCE, "accumulate", device=device)
    name = kernel.devices[0].name
    launchers = [with_firth(kernel)]
    if find_spec("pyopencl") and (peer := with_pyopencl(name)):
        launchers.append(peer)
    turns: list[list[float]] = [[] for _ in launchers]
    for _ in range(rounds + 1):  # In the first, a driver may still compile.
        for launcher, times in zip(launchers, turns, strict=True):
            start = time.perf_counter()
            launcher.launch(launches)
            times.append(time.perf_counter() - start)
    for launcher, (_, *times) in zip(launchers, turns, strict=True):
        error = float(np.abs(launcher.fetch() - X * launches * (rounds + 1)).max())
        seconds = statistics.median(times)
        detail = f"{seconds / launches * 1e6:.2f} us a launch on {name}"
        result = Result(launcher.name, launcher.role, seconds, error, detail=detail, turns=times)
        print(json.dumps(asdict(result)))


if __name__ == "__main__":
    main()
