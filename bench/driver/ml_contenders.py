"""firth and its peers on one tensor operation or model. Each gives its time and its output."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Outcome: TypeAlias = tuple[float, Floats]


@dataclass(frozen=True)
class Rig:
    """How every contender of a case is run."""

    programs: Path
    scratch: Path
    device: str
    threads: int
    seconds: float
    inputs: Sequence[Floats] = ()
    calls: int = 1  # That are enqueued for each wait.

    def save_inputs(self) -> None:
        for name, values in zip("ab", self.inputs, strict=False):
            np.save(self.scratch / f"{name}.npy", values)

    def firth(self, work: str, **more: object) -> Outcome:
        """Runs bench_ml on the inputs that were saved."""
        files = {name: self.scratch / f"{name}.npy" for name in ["out", *"ab"[: len(self.inputs)]]}
        settings = {name: getattr(self, name) for name in ("device", "threads", "seconds", "calls")}
        words = [f"{name}={value}" for name, value in (settings | files | more).items()]
        command = [str(self.programs / "bench_ml"), f"work={work}", *words]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        if result.returncode != 0:
            raise RuntimeError(result.stderr.strip() or f"exit status {result.returncode}")
        return float(result.stdout), np.load(files["out"])

    def median_seconds(self, call: Callable[[], object], wait: Callable[[], object] = int) -> float:
        """As bench_ml times a call."""
        times: list[float] = []
        while len(times) < 4 or sum(times[1:]) < self.seconds:
            start = time.perf_counter()
            for _ in range(self.calls):
                call()
            wait()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:]) / self.calls

    def pytorch(self, function: Any) -> Outcome:
        """Eager, on CUDA, in true float32, with the input and output on the device."""
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        tensors = [torch.from_numpy(values).cuda() for values in self.inputs]
        if isinstance(function, torch.nn.Module):
            function = function.cuda()
        with torch.inference_mode():
            seconds = self.median_seconds(lambda: function(*tensors), torch.cuda.synchronize)
            return seconds, function(*tensors).cpu().numpy()

    def numpy(self, function: Callable[..., Floats]) -> Outcome:
        """Its products are OpenBLAS's."""
        from threadpoolctl import threadpool_limits

        with threadpool_limits(self.threads):
            return self.median_seconds(lambda: function(*self.inputs)), function(*self.inputs)

    def onnx_session(self, model: Path) -> Callable[[], Floats]:
        """On the CPU, with all its optimisations."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda: session.run(None, {"x": self.inputs[0]})[0]

    def onnx_runtime(self, model: Path) -> Outcome:
        run = self.onnx_session(model)
        return self.median_seconds(run), run()
