"""firth and its peers on one tensor operation or model. Each gives its time and its output."""

import itertools
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Outcome: TypeAlias = tuple[float, Floats]


_serial_numbers = itertools.count()


def _true_float32_torch() -> Any:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return torch


class BenchProgram:
    """One bench_ml for all measurements, so that a GPU is opened once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._process: subprocess.Popen[str] | None = None

    def ask(self, settings: dict[str, object]) -> list[str]:
        """The words of its answer. If it has crashed, it is started again for the next."""
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen([self._path], stdin=pipe, stdout=pipe, text=True)
        assert self._process.stdin
        assert self._process.stdout
        line = "\t".join(f"{name}={value}" for name, value in settings.items())
        print(line, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline() or f"failed with exit status {self.close()}"
        if answer.startswith("failed"):
            raise RuntimeError(answer.strip())
        return answer.split()

    def close(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        process.communicate()
        return process.returncode


@dataclass(frozen=True)
class Rig:
    """How every contender of a case is run."""

    program: BenchProgram
    scratch: Path
    device: str
    threads: int
    seconds: float
    inputs: Sequence[Floats] = ()
    files: Sequence[Path] = ()
    calls: int = 1  # That are enqueued for each wait.

    def with_inputs(self, *inputs: Floats, calls: int = 1) -> "Rig":
        """They take the place of any earlier ones in the scratch folder."""
        for earlier in self.scratch.glob("input*.npy"):
            earlier.unlink()
        files = [self.scratch / f"input{next(_serial_numbers)}.npy" for _ in inputs]
        for file, values in zip(files, inputs, strict=True):
            np.save(file, values)
        return replace(self, inputs=inputs, files=files, calls=1 if self.device == "cpu" else calls)

    def ask(self, work: str, **more: object) -> list[str]:
        settings = {name: getattr(self, name) for name in ("device", "threads", "seconds", "calls")}
        files = dict(zip("ab", self.files, strict=False))
        return self.program.ask({"work": work} | settings | files | more)

    def firth(self, work: str, **more: object) -> Outcome:
        out = self.scratch / "out.npy"
        return float(self.ask(work, out=out, **more)[0]), np.load(out)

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
        torch = _true_float32_torch()
        tensors = [torch.from_numpy(values).cuda() for values in self.inputs]
        if isinstance(function, torch.nn.Module):
            function = function.cuda()
        with torch.inference_mode():
            seconds = self.median_seconds(lambda: function(*tensors), torch.cuda.synchronize)
            return seconds, function(*tensors).cpu().numpy()

    def pytorch_from_host(self, network: Any) -> Outcome:
        """The same, with the input and output in ordinary host memory."""
        torch = _true_float32_torch()
        network, x = network.cuda(), torch.from_numpy(self.inputs[0])
        with torch.inference_mode():
            seconds = self.median_seconds(lambda: network(x.cuda()).cpu())
            return seconds, network(x.cuda()).cpu().numpy()

    def pytorch_training(self, network: Any) -> Outcome:
        """A step of Adam with the data on the device. The output is the first five losses."""
        torch = _true_float32_torch()
        torch.set_num_threads(self.threads)
        device, wait = ("cuda", torch.cuda.synchronize) if self.device == "gpu" else ("cpu", int)
        x, labels = (torch.from_numpy(values).to(device) for values in self.inputs)
        network, labels = network.to(device), labels.long()
        optimiser = torch.optim.Adam(network.parameters(), fused=True)

        def step() -> Any:
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(x), labels)
            loss.backward()
            optimiser.step()
            return loss

        losses = np.array([step().item() for _ in range(5)], np.float32)
        return self.median_seconds(step, wait), losses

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
