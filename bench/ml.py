"""Times firth's tensor operations and models beside their peers, and checks every output.

It needs NumPy, and for the models PyTorch, onnx, onnxscript and ONNX Runtime. The exit status is 1
if firth failed or any output was wrong. A peer that fails only loses its row.
"""

import argparse
import itertools
import json
import operator
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from driver import machine
from driver.ml_contenders import Floats, Outcome, Rig
from driver.results import Result, Role

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ("product", "memory", "models")
BATCHES = {"mlp": (1, 1024), "eegnet": (1, 1024), "resnet18": (1, 32)}

# For --sweep: see src/ml/opencl/tuning.hpp. A tiling is rows, columns, slab, an item's rows and
# columns, and registers; the sizes are group, thin_group, side and thin_channels.
TILINGS = [
    f"{rows},{columns},{slab},{item},{registers}"
    for rows, columns, item, limits in [
        (128, 128, "8,8", (0, 128)),
        (128, 128, "16,8", (0,)),
        (128, 128, "8,16", (0,)),
        (128, 256, "8,16", (0,)),
        (256, 128, "16,8", (0,)),
        (128, 64, "8,8", (0, 128)),
        (128, 64, "8,4", (0,)),
        (64, 64, "8,8", (0,)),
        (64, 64, "8,4", (0,)),
        (64, 64, "4,4", (0,)),
    ]
    for slab, registers in itertools.product((8, 16), limits)
]
SIZES = ["128,64,32,16", "256,256,32,16", "512,128,64,8", "1024,64,64,32"]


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

    def run(
        self, name: str, role: Role, contender: Callable[[], Outcome], right: Any = None
    ) -> None:
        right = self.right if right is None else right
        result = Result(name, role, tolerance=self.tolerance)
        try:
            result.seconds, output = contender()
            error = np.abs(output - right).max() / max(np.abs(right).max(), 1)
            result.error = (
                float(error) if np.isfinite(error) and output.shape == right.shape else None
            )
        except Exception as error:
            result.failure = str(error).partition("\n")[0][:100]
        self.results.append(result)
        print(f"  {name:34}{self.figures(result)}", flush=True)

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
        ours = self.results[0].valid_seconds
        if ours and result is not self.results[0]:
            text += f"   firth has {result.seconds / ours:.2f} times this speed"
        return text


def noise(*shape: int) -> Floats:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def with_inputs(rig: Rig, *inputs: Floats, calls: int = 1) -> Rig:
    rig = replace(rig, inputs=inputs, calls=1 if rig.device == "cpu" else calls)
    rig.save_inputs()
    return rig


def products(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    for sizes in [(4096, 4096, 4096), (1024, 1024, 1024), (3001, 1531, 2047)]:
        m, k, n = (size // options.shrink for size in sizes)
        a, b = noise(m, k), noise(k, n)
        rig = with_inputs(base, a, b, calls=10)
        exact = partial(np.matmul, a, b, dtype=np.float64)
        case = Case(f"product {m} x {k} x {n} on {rig.device}", exact, 2e-5, flops=2 * m * k * n)
        case.run("firth", "firth", partial(rig.firth, "product"))
        if rig.device == "cpu":
            case.run("OpenBLAS (NumPy)", "peer", partial(rig.numpy, np.matmul))
        else:
            case.run("cuBLAS (PyTorch)", "peer", partial(rig.pytorch, operator.matmul))
            case.run("CLBlast", "peer", partial(rig.firth, "clblast", library=options.clblast))
            for tiling in TILINGS * options.sweep:
                case.run(tiling, "peer", partial(rig.firth, "product", large=tiling, small=tiling))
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
    for work, (function, inputs) in works.items():
        rig = with_inputs(base, *inputs, calls=10)
        name = f"{work} {' x '.join(map(str, inputs[0].shape))} on {rig.device}"
        case = Case(name, partial(function, *inputs), 0, traffic=2 * a.nbytes)
        case.run("firth", "firth", partial(rig.firth, work))
        if rig.device == "cpu":
            case.run("NumPy", "peer", partial(rig.numpy, function))
        else:
            for sizes in SIZES * options.sweep:
                case.run(sizes, "peer", partial(rig.firth, work, sizes=sizes))
            rig = with_inputs(base, a, calls=10)
            case.run("device copy (OpenCL)", "ceiling", partial(rig.firth, "copy"), a)
            case.run("device copy (CUDA)", "ceiling", partial(rig.pytorch, lambda x: x.clone()), a)
        yield case


def models(base: Rig, options: argparse.Namespace) -> Iterator[Case]:
    sys.path.append(str(ROOT / "scripts"))
    import networks

    for name in options.models:
        sample = networks.NETWORKS[name][1]
        path = base.scratch / f"{name}.onnx"
        if not path.exists():
            networks.export(networks.untrained(name), sample, path)
        for batch in sorted({max(batch // options.shrink, 1) for batch in BATCHES[name]}):
            rig = with_inputs(base, noise(batch, *sample))
            case = Case(f"{name}, batch {batch}, on {rig.device}", rig.onnx_session(path), 1e-4)
            if rig.device == "cpu":
                case.run("firth", "firth", partial(rig.firth, "model", model=path))
                case.run("ONNX Runtime", "peer", partial(rig.onnx_runtime, path))
            else:
                resident = partial(rig.firth, "resident", model=path)
                case.run("firth", "firth", resident)
                case.run("eager PyTorch", "peer", partial(rig.pytorch, networks.untrained(name)))
                case.run(
                    "firth, from and to the host", "firth", partial(rig.firth, "model", model=path)
                )
                for sizes in SIZES * options.sweep:
                    case.run(sizes, "peer", partial(resident, sizes=sizes))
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
    for device, workload in itertools.product(options.devices, options.workloads or WORKLOADS):
        rig = Rig(options.bin, options.scratch, device, options.threads, options.seconds)
        measure = {"product": products, "memory": memory, "models": models}[workload]
        for case in measure(rig, options):
            results[case.name] = case.results
            cases = {name: list(map(asdict, each)) for name, each in results.items()}
            options.json.write_text(
                json.dumps({"format": 1, "machine": facts, "cases": cases}, indent=1)
            )
    everyone = itertools.chain(*results.values())
    return int(any(not r.correct and (r.role == "firth" or not r.failure) for r in everyone))


if __name__ == "__main__":
    sys.exit(main())
