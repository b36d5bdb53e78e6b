"""The workloads on samples in memory. Each contender is a program that prints a line for each
tap count: bench_fir, bench_fftw or array_peers.py."""

import os
from dataclasses import dataclass, replace

from driver.machine import usable_cores
from driver.processes import Settings, note, python_module, run
from driver.results import Case, Result, Role

FOUR_LENGTHS = (31, 127, 511, 2047)
LIVE_BLOCK = 30  # 1 ms at 30 kHz.


@dataclass(frozen=True)
class Peer:
    name: str
    module: str | None  # What it imports; None for a program beside firth's.
    role: Role = "peer"
    # Beyond this it is far behind the other peers, and only wastes time.
    max_taps: int | None = None
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Workload:
    frames: int
    taps: tuple[int, ...]
    variants: dict[str, list[str]]  # firth's rows, and their arguments.
    peers: tuple[Peer, ...]
    sample_type: str = "float32"
    block: int = 0
    on_gpu: bool = False
    channels: int = 384


PLANAR = ["--layout", "planar"]
INTERLEAVED = ["--layout", "interleaved"]
ON_DEVICE = ["--memory", "device"]

LIVE = Workload(
    frames=1000 * LIVE_BLOCK,
    taps=(511,),
    variants={"firth": INTERLEAVED},
    peers=(Peer("scipy-lfilter", "scipy"),),
    block=LIVE_BLOCK,
)

WORKLOADS = {
    "resident": Workload(
        frames=2**19,
        taps=FOUR_LENGTHS,
        variants={
            "firth": [*ON_DEVICE, *PLANAR],
            "firth interleaved": [*ON_DEVICE, *INTERLEAVED],
            "firth per-channel": [*ON_DEVICE, *PLANAR, "--per-channel"],
        },
        peers=(
            Peer("cupy", "cupy"),
            Peer("torch-conv1d", "torch", max_taps=2047),
            Peer("torch-fft", "torch"),
            Peer("device-copy", "torch", "ceiling"),
        ),
        on_gpu=True,
    ),
    "array": Workload(
        frames=2**16,
        taps=FOUR_LENGTHS,
        variants={"firth planar": PLANAR, "firth interleaved": INTERLEAVED},
        peers=(Peer("fftw", None), Peer("scipy", "scipy"), Peer("memcpy", "numpy", "ceiling")),
    ),
    "array-interleaved": Workload(
        frames=2**16,
        taps=FOUR_LENGTHS,
        variants={"firth": INTERLEAVED},
        peers=(Peer("fftw", None, arguments=tuple(INTERLEAVED)),),
    ),
    "array-gpu": Workload(
        frames=2**21,
        taps=(511,),
        variants={"firth": INTERLEAVED, "firth pinned": [*INTERLEAVED, "--memory", "pinned"]},
        peers=(Peer("cupy-host", "cupy"), Peer("bus", "torch", "ceiling")),
        sample_type="int16",
        on_gpu=True,
    ),
    "live": LIVE,
    "live-gpu": replace(LIVE, peers=(), on_gpu=True),
}

PEERS = {peer.name for workload in WORKLOADS.values() for peer in workload.peers}


def contend(
    name: str, role: Role, command: list[str], cases: dict[int, Case], timeout: float
) -> None:
    """Runs one contender, and adds its result to the case of each tap count."""
    if not cases:
        return
    note(f"  {name}")
    finished = run([*command, "--taps", ",".join(map(str, cases))], timeout)
    lines = {line["taps"]: line for line in finished.lines}
    for taps, case in cases.items():
        if line := lines.get(taps):
            fields = ("seconds", "error", "tolerance", "call_median", "call_p99", "detail")
            result = Result(name, role, **{key: line[key] for key in fields if key in line})
        else:
            result = Result(name, role, failure=finished.failure or "it gave no result")
        case.results.append(result)


def measure(name: str, settings: Settings) -> list[Case]:
    workload = WORKLOADS[name]
    channels = settings.channels or workload.channels
    frames = max(1, round(workload.frames * settings.length))
    cases = {taps: Case(name, channels, frames, taps) for taps in settings.taps or workload.taps}
    threads = settings.threads or (usable_cores() if workload.on_gpu else 1)
    shared = [
        f"--channels={channels}",
        f"--frames={frames}",
        f"--type={workload.sample_type}",
        f"--block={workload.block}",
        f"--seconds={settings.seconds}",
    ]

    device = settings.gpu if workload.on_gpu else "cpu"
    firth = [str(settings.programs / "bench_fir"), *shared, f"--threads={threads}"]
    for variant, arguments in workload.variants.items():
        contend(variant, "firth", [*firth, "--device", device, *arguments], cases, settings.timeout)

    for peer in workload.peers:
        if peer.module is None:
            command = [str(settings.programs / f"bench_{peer.name}"), *shared, *peer.arguments]
        else:
            command = [*python_module("array_peers"), peer.name, *shared, f"--threads={threads}"]
        is_there = os.access(command[0], os.X_OK) or settings.peers is not None
        if is_there and settings.wants(peer.name, peer.module):
            within = {taps: case for taps, case in cases.items() if taps <= (peer.max_taps or taps)}
            contend(peer.name, peer.role, command, within, settings.timeout)
    return list(cases.values())
