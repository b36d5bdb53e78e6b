"""The workloads on samples in memory. Each contender is a program that prints a line for each
tap count: bench_fir, bench_fftw or array_peers.py."""

import os
from dataclasses import dataclass, field, replace

from driver.machine import usable_cores
from driver.processes import Settings, note, python_module, run
from driver.results import Case, Result, Role, typical

LENGTHS = (31, 127, 511, 2047, 8191, 33_001)
LIVE_BLOCK = 30  # 1 ms at 30 kHz.


@dataclass(frozen=True)
class Peer:
    name: str
    module: str | None  # The package that it needs; None for a program beside firth's.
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
    regrouped: dict[str, int] = field(default_factory=dict)  # The same samples in fewer channels.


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
        taps=LENGTHS,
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
        taps=LENGTHS,
        variants={
            "firth planar": PLANAR,
            "firth interleaved": INTERLEAVED,
            "firth 1 channel": PLANAR,
            "firth 4 interleaved": INTERLEAVED,
        },
        regrouped={"firth 1 channel": 1, "firth 4 interleaved": 4},
        peers=(
            Peer("fftw", None),
            Peer("ipp", "ipp"),
            Peer("scipy", "scipy"),
            Peer("memcpy", "numpy", "ceiling"),
        ),
    ),
    "array-interleaved": Workload(
        frames=2**16,
        taps=LENGTHS,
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


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: list[str]
    max_taps: int | None = None

    def run(self, counts: list[int], timeout: float) -> dict[int, Result]:
        """Its result for each tap count that it takes, from one process."""
        counts = [taps for taps in counts if taps <= (self.max_taps or taps)]
        if not counts:
            return {}
        finished = run([*self.command, "--taps", ",".join(map(str, counts))], timeout)
        failure = Result(self.name, self.role, failure=finished.failure or "it gave no result")
        keys = ("seconds", "error", "tolerance", "call_median", "call_p99", "detail")
        return dict.fromkeys(counts, failure) | {
            line["taps"]: Result(self.name, self.role, **{k: line[k] for k in keys if k in line})
            for line in finished.lines
        }


def contenders(
    workload: Workload, channels: int, frames: int, settings: Settings
) -> list[Contender]:
    def shape(count: int = channels) -> list[str]:
        return [
            *(f"--channels={count}", f"--frames={max(1, channels * frames // count)}"),
            *(f"--type={workload.sample_type}", f"--block={workload.block}"),
            f"--seconds={settings.seconds}",
        ]

    threads = f"--threads={settings.threads or (usable_cores() if workload.on_gpu else 1)}"
    device = f"--device={settings.gpu if workload.on_gpu else 'cpu'}"
    firth = [str(settings.programs / "bench_fir"), threads, device]
    chosen = [
        Contender(name, "firth", [*firth, *shape(workload.regrouped.get(name, channels)), *flags])
        for name, flags in workload.variants.items()
    ]
    for peer in workload.peers:
        if peer.module is None:
            command = [str(settings.programs / f"bench_{peer.name}"), *shape(), *peer.arguments]
        else:
            command = [*python_module("array_peers"), peer.name, *shape(), threads]
        is_there = os.access(command[0], os.X_OK) or settings.peers is not None
        if is_there and settings.wants(peer.name, peer.module):
            chosen.append(Contender(peer.name, peer.role, command, peer.max_taps))
    return chosen


def measure(name: str, settings: Settings) -> list[Case]:
    workload = WORKLOADS[name]
    channels = settings.channels or workload.channels
    frames = max(1, round(workload.frames * settings.length))
    counts = list(settings.taps or workload.taps)
    rounds = settings.rounds or (1 if workload.on_gpu else 3)
    everyone = contenders(workload, channels, frames, settings)

    # A machine's speed drifts, so with several rounds all take turns on one tap count at a time.
    results: dict[int, dict[str, list[Result]]] = {taps: {} for taps in counts}
    for batch in [counts] if rounds == 1 else [[taps] for taps in counts]:
        note(f"  {', '.join(map(str, batch))} taps")
        for contender in everyone * rounds:
            for taps, result in contender.run(batch, settings.timeout).items():
                results[taps].setdefault(contender.name, []).append(result)
    return [
        Case(name, channels, frames, taps, [typical(each) for each in results[taps].values()])
        for taps in counts
    ]
