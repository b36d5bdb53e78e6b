"""Compiles firth's kernels for AMD GPUs with Clang, and fails if one spills registers.

Nothing is run. The variants are those that the files called tuning.cpp choose for such a GPU.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[1] / "src"
CHIPS = ["gfx906", "gfx1030"]  # Their wavefronts are 64 and 32 wide.
LOCAL_MEMORY = 64 << 10
LARGEST_GROUP = 512
RESERVED_BYTES = 8  # Of private memory, which the compiler may set aside and never use.
MOST_SECTIONS_IN_REGISTERS = 12  # Past this, recursion.cl keeps its state in private memory.

WITHOUT_VARIANTS = {
    "dsp/stages/fir/opencl/overlap_save_ring.cl",  # It is for NVIDIA's GPUs.
    "dsp/stages/iir/opencl/sweep.cl",  # It is part of recursion.cl.
}


class Variant(NamedTuple):
    file: str
    macros: dict[str, int]

    def __str__(self) -> str:
        shown = (f"{name}={value}" for name, value in self.macros.items() if name != "NVIDIA")
        return " ".join([Path(self.file).name, *shown])


class Usage(NamedTuple):
    kernel: str
    vector_registers: int
    scalar_registers: int
    spilled: int  # Vector registers. Scalar ones spill into those, which costs next to nothing.
    private_bytes: int
    local_bytes: int


def each(file: str, **choices: int | list[int]) -> Iterator[Variant]:
    """A variant for every combination of the macros' values."""
    lists = [values if isinstance(values, list) else [values] for values in choices.values()]
    for values in itertools.product(*lists):
        yield Variant(file, dict(zip(choices, values, strict=True)))


def fft_variants(float64: int) -> Iterator[Variant]:
    real_bytes = 8 if float64 else 4
    for points, lanes in itertools.product([256, 512, 1024, 2048, 4096], [1, 2, 4, 8, 16]):
        half = (points + points // 16) * lanes * real_bytes
        if lanes * real_bytes > 64 or points // 16 * lanes > LARGEST_GROUP or half >= LOCAL_MEMORY:
            continue
        halves = int(2 * half >= LOCAL_MEMORY)
        form = {"POINTS": points, "LANES": lanes, "IN_HALVES": halves, "REGISTERS": 0}
        form |= {"PARTS": 1, "MAY_DECIMATE": 1}
        yield Variant("dsp/stages/fir/opencl/overlap_save.cl", form)
        if lanes == 1 and not halves and 8 * half >= LOCAL_MEMORY:
            yield Variant("dsp/stages/fir/opencl/overlap_save_passes.cl", form)


def recursion_variants(float64: int, every_one: bool) -> Iterator[Variant]:
    """There are hundreds. These two are the largest for each length of recursion.cl's CHUNK."""
    most = MOST_SECTIONS_IN_REGISTERS
    yield from each(
        "dsp/stages/iir/opencl/recursion.cl",
        SECTIONS=list(range(1, most + 2)) if every_one else [8, most],
        ENDS=[0, 1, 2, 3] if every_one else 0,
        BACKWARD=[0, 1] if every_one else 1,
        WIDE_STATE=[1] if float64 else [0, 1],
        GROUP=64,
        LONGEST_SPAN=4 if float64 else 8,
    )


def stage_variants(float64: int, every_one: bool) -> Iterator[Variant]:
    yield from fft_variants(float64)
    yield from recursion_variants(float64, every_one)
    yield from each("dsp/rows/convert.cl", GROUP=256)
    yield from each("dsp/stages/destripe/destripe.cl")
    yield from each("dsp/stages/envelope/magnitude.cl")
    yield from each("dsp/stages/fir/opencl/direct.cl", GROUP=128)
    yield from each("dsp/stages/matrix/channel_matrix.cl", FRAMES=4)
    for channels, group, frames in [(32, 32, 16), (384, 256, 16), (4096, 256, 8)]:
        yield from each(
            "dsp/stages/reference/reference.cl", CHANNELS=channels, GROUP=group, MOST_FRAMES=frames
        )
    yield from each("dsp/stages/resample/opencl/resample_patches.cl", GROUP=64 if float64 else 128)
    yield from each("dsp/stages/resample/opencl/resample_rows.cl", GROUP=128, ROWS=4)


def network_variants() -> Iterator[Variant]:
    yield from each("ml/opencl/gradients.cl", GROUP=64, CHANNELS=[2, 8], TAPS=8)
    yield from each("ml/opencl/integers.cl", GROUP=256)
    yield from each("ml/opencl/map.cl", GROUP=256, SIDE=64)
    yield from each("ml/opencl/reduce.cl", GROUP=256, SERIAL_SUM=32)
    yield from each("ml/opencl/row_convolution.cl", GROUP=128, CHANNELS=[2, 8])
    yield from each("ml/opencl/thin_convolution.cl", GROUP=128, CHANNELS=[2, 8])
    for tile, depth, item in [(128, 8, 8), (64, 16, 4)]:
        yield from each(
            "ml/opencl/product.cl",
            CONVOLUTION=[0, 1],
            ALIGNED=[0, 1],
            TILE_ROWS=tile,
            TILE_COLUMNS=tile,
            SLICE=depth,
            ITEM_ROWS=item,
            ITEM_COLUMNS=item,
        )


def all_variants(every_one: bool) -> Iterator[Variant]:
    yield from each("opencl/device_check.cl")
    yield from each("python/copy_strided.cl")
    yield from network_variants()
    for float64 in 0, 1:
        for file, macros in stage_variants(float64, every_one):
            yield Variant(file, {"NVIDIA": 0, "FLOAT64": float64} | macros)


def device_libraries() -> Path:
    """The folder of AMD's built-in functions, from the package rocm-device-libs."""
    for pattern in "*/amdgcn/bitcode", "llvm-*/lib/clang/*/amdgcn/bitcode":
        for folder in Path("/usr/lib").glob(pattern):
            return folder
    sys.exit("AMD's device libraries are missing: install rocm-device-libs")


def compile_for(chip: str, variant: Variant, libraries: Path) -> list[Usage]:
    command = ["clang-19", "-cl-std=CL1.2", "-O3", "-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    command += [f"--rocm-device-lib-path={libraries}", "-mcode-object-version=4", "-S", "-o", "-"]
    command += [f"-D{name}={value}" for name, value in variant.macros.items()]
    result = subprocess.run(
        [*command, SOURCES / variant.file], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        sys.exit(f"{variant} does not compile for {chip}:\n{result.stderr}")
    metadata = result.stdout.partition("amdhsa.kernels:")[2]

    def field(name: str) -> list[str]:
        return re.findall(rf"^ {{2}}[- ] \.{name}: +(\w+)", metadata, re.MULTILINE)

    figures = "vgpr_count sgpr_count vgpr_spill_count"
    figures += " private_segment_fixed_size group_segment_fixed_size"
    rows = zip(field("name"), *map(field, figures.split()), strict=True)
    return [Usage(name, *map(int, numbers)) for name, *numbers in rows]


def faults_of(variant: Variant, usage: Usage) -> Iterator[str]:
    may_use_private = variant.macros.get("SECTIONS", 0) > MOST_SECTIONS_IN_REGISTERS
    if usage.spilled:
        yield f"spills {usage.spilled} registers"
    elif usage.private_bytes > RESERVED_BYTES and not may_use_private:
        yield f"keeps {usage.private_bytes} bytes outside its registers"


def files_left_out(variants: list[Variant]) -> Iterator[str]:
    for path in sorted(SOURCES.rglob("*.cl")):
        file = path.relative_to(SOURCES).as_posix()
        if file in WITHOUT_VARIANTS:
            continue
        has_kernel = re.search(r"^kernel ", path.read_text(encoding="utf-8"), re.MULTILINE)
        if has_kernel and all(variant.file != file for variant in variants):
            yield f"{file} has kernels, and no variant in this script"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="every recursive filter, too")
    parser.add_argument("text", nargs="?", default="", help="only variants with this in their name")
    arguments = parser.parse_args()
    variants = list(all_variants(arguments.all))
    faults = list(files_left_out(variants))
    jobs = [(chip, one) for one in variants if arguments.text in str(one) for chip in CHIPS]
    libraries = device_libraries()

    print("chip     vector scalar spilled private  local  kernel")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda job: compile_for(job[0], job[1], libraries), jobs)
        for (chip, variant), usages in zip(jobs, results, strict=True):
            if not usages:
                faults.append(f"no kernel of {variant} is in the output for {chip}")
            for usage in usages:
                name = f"{usage.kernel} of {variant}"
                print("{:8} {:6} {:6} {:7} {:7} {:6}  {}".format(chip, *usage[1:], name))
                faults += (f"on {chip}, {name} {fault}" for fault in faults_of(variant, usage))
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(jobs)} programs compiled, and none spills.")


if __name__ == "__main__":
    main()
