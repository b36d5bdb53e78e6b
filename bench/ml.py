"""Times firth's tensor operations, models and training beside their peers, and checks every output.

It needs NumPy, and for the models PyTorch, onnx, onnxscript and ONNX Runtime. The exit status is 1
if firth failed or any output was wrong. A peer that fails only loses its row.
"""

import argparse
import itertools
import json
import operator
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from driver import machine
from driver.ml_contenders import BenchProgram, Floats, Outcome, Rig
from driver.results import Result, Role

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ("product", "memory", "models", "train")
BATCHES = {"mlp": (1, 1024), "eegnet": (1, 1024), "resnet18": (1, 32)}

# For --sweep: the numbers of a Tiling, and the others of a Tuning, in src/ml/opencl/tuning.hpp.
TILINGS = [
    f"{rows},{columns},{slab},{item},{groups_per_unit},{least_part}"
    for rows, columns, item, groups_per_unit, least_part in [
        (128, 128, "8,8", 2, 256),
        (128, 128, "16,8", 2, 256),
        (128, 128, "8,16", 2, 256),
        (128, 64, "8,8", 3, 256),
        (64, 128, "8,8", 3, 128),
        (64, 64, "8,4", 3, 64),
        (64, 64, "4,4", 2, 64),
    ]
    for slab in (8, 16)
]
SIZES = [f"{sizes},{1 << 20}" for sizes in ("128,64,32,16", "256,256,32,16", "512,128,64,8")]


@dataclass
class Case:
    name: str
    expected: Callable[[], Any]
    tolerance: float  # Of the largest error, over the largest value or 1.
    flops: float = 0
    traffic: float = 0  # Bytes read and written.
    results: list[Result] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(f"\n{self.name}", flush=True)
        self.right = self.expected()
        self.scale = max(self.right.max(), -self.right.min(), 1)

    def run(self, name: str, role: Role, contender: Callable[[], Outcome]) -> Result:
        def measure() -> tuple[float, float]:
            seconds, output = contender()
            if output.shape != self.right.shape:
                return seconds, np.inf
            difference = output - self.right
            return seconds, np.abs(difference, out=difference).max()

        return self.record(name, role, measure)

    def sweep(self, rig: Rig, work: str, tunings: list[dict[str, str]], **more: object) -> None:
        """Straight after firth as it comes, whose output the others' are compared with."""

        def measure(tuning: dict[str, str]) -> tuple[float, float]:
            seconds, difference = rig.ask(work, **tuning, **more)
            return float(seconds), float(difference)

        for tuning in tunings:
            self.record(" ".join(map("=".join, tuning.items())), "peer", partial(measure, tuning))

    def record(self, name: str, role: Role, measure: Callable[[], tuple[float, float]]) -> Result:
        result = Result(name, role, tolerance=self.tolerance)
        try:
            result.seconds, difference = measure()
            result.error = float(difference / self.scale) if np.isfinite(difference) else None
        except Exception as error:
            result.failure = str(error).partition("\n")[0][:100]
        self.add(result)
        return result

    def add(self, result: Result) -> None:
        self.results.append(result)
        print(f"  {result.name:38}{self.figures(result)}", flush=True)

    def figures(self, result: Result) -> str:
        """The first contender is firth as it comes, which the others are compared with."""
        if not result.seconds:
            return f"no result: {result.failure}"
        if not result.correct:
            return f"WRONG OUTPUT: the error is {result.error}"
        text = f"{result.seconds * 1e3:10.4f} ms"
        if self.flops:
            text += f"{self.flops / result.seconds / 1e9:10.1f} GFLOP/s"
        if self.traffic:
            text += f"{self.traffic / result.seconds / 1e9:9.1f} GB/s"
        text += f"   error {result.error:.0e}"
        first = self.results[0]
        if (ours := first.valid_seconds) and first.role == "firth" and result is not first:
            text += f"   firth has {result.seconds / ours:.2f} times this speed"
        return text


def noise(*shape: int) -> Floats:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def products(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    for sizes in [(4096, 4096, 4096), (1024, 1024, 1024), (3001, 1531, 2047)]:
        m, k, n = (size // options.shrink for size in sizes)
        a, b = noise(m, k), noise(k, n)
        rig = base.with_inputs(a, b, calls=10)
        exact = partial(np.matmul, a, b, dtype=np.float64)
        case = Case(f"product {m} x {k} x {n} on {rig.device}", exact, 2e-5, flops=2 * m * k * n)
        case.run("firth", "firth", partial(rig.firth, "product"))
        if rig.device == "cpu":
            case.run("OpenBLAS (NumPy)", "peer", partial(rig.numpy, np.matmul))
        else:
            tunings = [{"large": each, "small": each} for each in TILINGS]
            case.sweep(rig, "product", tunings * options.sweep)
            case.run("cuBLAS (PyTorch)", "peer", partial(rig.pytorch, operator.matmul))
            case.run("CLBlast", "peer", partial(rig.firth, "clblast", library=options.clblast))
        yield case


def memory(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    """A sum moves half as much again as a copy, so it is given two thirds as many values."""
    side = 8192 // options.shrink
    a = noise(side, side)
    works: dict[str, tuple[Callable[..., Any], list[Floats]]] = {
        "transpose": (lambda x: np.ascontiguousarray(x.T), [a]),
        "relu": (lambda x: np.maximum(x, 0), [a]),
        "add": (np.add, [a[: side * 2 // 3], a[-(side * 2 // 3) :]]),
    }
    ceilings = []
    if base.device != "cpu":
        rig = base.with_inputs(a, calls=10)
        case = Case(f"copy {side} x {side} on {rig.device}", lambda: a, 0, traffic=2 * a.nbytes)
        case.run("device copy (OpenCL)", "ceiling", partial(rig.firth, "copy"))
        case.run("device copy (CUDA)", "ceiling", partial(rig.pytorch, lambda x: x.clone()))
        ceilings = case.results
    for work, (function, inputs) in works.items():
        rig = base.with_inputs(*inputs, calls=10)
        name = f"{work} {' x '.join(map(str, inputs[0].shape))} on {rig.device}"
        case = Case(name, partial(function, *inputs), 0, traffic=2 * a.nbytes)
        case.run("firth", "firth", partial(rig.firth, work))
        if rig.device == "cpu":
            case.run("NumPy", "peer", partial(rig.numpy, function))
        else:
            case.sweep(rig, work, [{"sizes": each} for each in SIZES] * options.sweep)
        for ceiling in ceilings:
            case.add(ceiling)
        yield case


def start_exports(names: list[str], folder: Path) -> list[subprocess.Popen[bytes]]:
    """Of those that are not there yet, side by side, since each takes many seconds."""
    script = ROOT / "scripts" / "networks.py"
    paths = [path for name in names if not (path := folder / f"{name}.onnx").exists()]
    return [subprocess.Popen([sys.executable, script, path]) for path in paths]


def finish_exports(exporters: list[subprocess.Popen[bytes]]) -> None:
    statuses = [exporter.wait() for exporter in exporters]
    if any(statuses):
        sys.exit("a model could not be exported")


def print_steps(rig: Rig, model: Path, work: str = "steps") -> None:
    words = rig.ask(work, model=model, calls=10, seconds=0)
    for name, seconds in zip(words[::2], words[1::2], strict=True):
        print(f"    {name:36}{float(seconds) * 1e3:10.4f} ms")


def models(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    sys.path.append(str(ROOT / "scripts"))
    import networks

    for name in options.models:
        path = base.scratch / f"{name}.onnx"
        for batch in sorted({max(batch // options.shrink, 1) for batch in BATCHES[name]}):
            rig = base.with_inputs(noise(batch, *networks.NETWORKS[name][1]))
            case = Case(f"{name}, batch {batch}, on {rig.device}", rig.onnx_session(path), 1e-4)
            from_host = partial(rig.firth, "model", model=path)
            if rig.device == "cpu":
                case.run("firth", "firth", from_host)
                case.run("ONNX Runtime", "peer", partial(rig.onnx_runtime, path))
            else:
                case.run("firth", "firth", partial(rig.firth, "resident", model=path))
                tunings = [{"sizes": each} for each in SIZES] + [{"small": t} for t in TILINGS]
                case.sweep(rig, "resident", tunings * options.sweep, model=path)
                network = networks.untrained(name)
                case.run("eager PyTorch", "peer", partial(rig.pytorch, network))
                case.run("firth, from and to the host", "firth", from_host)
                case.run("eager PyTorch, likewise", "peer", partial(rig.pytorch_from_host, network))
            if options.steps:
                print_steps(rig, path)
            yield case


def train(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    """Without dropout, so that the losses can be compared with PyTorch's."""
    sys.path.append(str(ROOT / "scripts"))
    import networks

    path = base.scratch / "eegnet_to_train.onnx"
    for batch in (64, 512) if base.device != "cpu" else (64,):
        x = noise(max(batch // options.shrink, 2), *networks.NETWORKS["eegnet"][1])
        rig = base.with_inputs(x, np.arange(len(x), dtype=np.float32) % 4, calls=5)
        peer = rig.pytorch_training(networks.untrained(path.stem))
        case = Case(f"train, batch {len(x)}, on {rig.device}", partial(np.copy, peer[1]), 1e-3)
        case.run("firth", "firth", partial(rig.firth, "train", model=path))
        case.run("eager PyTorch", "peer", lambda: peer)  # noqa: B023 (It is called at once.)
        if options.steps:
            print_steps(rig, path, "train_steps")
        yield case


def parse_arguments() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    build = ROOT / "build"
    add("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    add("--devices", type=names, default=["gpu", "cpu"], help="each in turn (default: gpu,cpu)")
    add("--models", type=names, default=list(BATCHES), help=f"some of {','.join(BATCHES)}")
    add("--threads", type=int, default=machine.usable_cores(), help="default: one for each core")
    add("--shrink", type=int, default=1, help="a divisor of every length and batch size")
    add("--seconds", type=float, default=0.3, help="how long to repeat each case (default: 0.3)")
    add("--sweep", action="store_true", help="also time other sizes of OpenCL tiles and groups")
    add("--steps", action="store_true", help="also time each step of each model")
    add("--clblast", default="libclblast.so.1", help="CLBlast's library")
    add("--bin", type=Path, default=build / "release" / "bin", help="firth's programs")
    add("--scratch", type=Path, default=build / "bench-ml", help="for arrays and exported models")
    add("--json", type=Path, default=build / "bench-ml.json", help="default: build/bench-ml.json")
    options = parser.parse_args()
    if unknown := {*options.workloads} - {*WORKLOADS} | {*options.models} - {*BATCHES}:
        parser.error(f"no such workload or model: {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    options = parse_arguments()
    options.scratch.mkdir(parents=True, exist_ok=True)
    facts = machine.describe(options.bin) | {"threads": str(options.threads)}
    print("\n".join(f"{name}: {fact}" for name, fact in facts.items()))

    results: dict[str, list[Result]] = {}
    program = BenchProgram(options.bin / "bench_ml")
    workloads = options.workloads or WORKLOADS
    names = options.models * ("models" in workloads) + ["eegnet_to_train"] * ("train" in workloads)
    exporters = start_exports(names, options.scratch)
    for device, workload in itertools.product(options.devices, workloads):
        # With cores to spare, the exports do not disturb work that is bound by a GPU.
        is_short_of_cores = machine.usable_cores() < 4 * len(exporters)
        if workload in ("models", "train") or device != "gpu" or is_short_of_cores:
            finish_exports(exporters)
        rig = Rig(program, options.scratch, device, options.threads, options.seconds)
        measure = {"product": products, "memory": memory, "models": models, "train": train}[
            workload
        ]
        for case in measure(rig, options):
            results[case.name] = case.results
            cases = {name: list(map(asdict, each)) for name, each in results.items()}
            options.json.write_text(
                json.dumps({"format": 1, "machine": facts, "cases": cases}, indent=1)
            )
    program.close()
    everyone = itertools.chain(*results.values())
    return int(any(not r.correct and (r.role == "firth" or not r.failure) for r in everyone))


if __name__ == "__main__":
    sys.exit(main())
