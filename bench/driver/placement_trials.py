"""How often each contender runs one job of the placement grid.

The quickest run counts. Whether `auto` is run again never depends on how well it has done.
"""

import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from driver.placement_grid import Job, Row, Run
from driver.processes import run

ROUNDS = range(2, 31)  # The fewest and the most times that the close contenders are run.
SECONDS_FOR_MORE_ROUNDS = 0.8
HOPELESS = 1.3  # A forced device this many times behind the other is not run again.
NOISY_SECONDS = 0.1  # One cold run is enough to judge a factor of two, unless it is this short.
COLD_ROUNDS = 3
PATIENCE = 120.0


@dataclass(frozen=True)
class Rig:
    program: Path
    gpu: str
    cache: Path

    def launch(self, job: Job, device: str, settings: list[str], patience: float) -> Run | None:
        """None if it was still running when its patience was spent."""
        named = self.gpu if device == "gpu" else device
        command = ["env", *settings, str(self.program), *job.flags(), "--device", named]
        start = time.monotonic()
        finished = run(command, timeout=patience)
        process_seconds = time.monotonic() - start
        if finished.failure is None:
            line = finished.lines[0]
            return Run(float(line["seconds"]), process_seconds, str(line["detail"]))
        if patience < PATIENCE and process_seconds >= patience:
            return None
        sys.exit(f"{job}, {device}: {finished.failure}")

    def cached_programs(self) -> set[Path]:
        return {path for path in self.cache.rglob("*") if "costs" not in path.parts}

    def warm(self, job: Job, device: str) -> Run:
        """A run that had to compile was not warm, and is made again."""
        while True:
            before = self.cached_programs()
            result = self.launch(job, device, [f"FIRTH_CACHE_DIR={self.cache}"], PATIENCE)
            if result and self.cached_programs() == before:
                return result

    def cold(self, job: Job, device: str, patience: float = PATIENCE) -> Run | None:
        """With nothing in firth's cache, and NVIDIA's own turned off."""
        with tempfile.TemporaryDirectory() as empty:
            settings = [f"FIRTH_CACHE_DIR={empty}", "CUDA_CACHE_DISABLE=1"]
            return self.launch(job, device, settings, patience)


def run_warm_rounds(row: Row, rig: Rig) -> None:
    """The contenders take turns, so that noise falls on all alike."""
    row.add("gpu", rig.warm(row.job, "gpu"))
    deadline = time.monotonic() + SECONDS_FOR_MORE_ROUNDS
    for count in range(ROUNDS.stop - 1):
        if count >= ROUNDS.start and time.monotonic() > deadline:
            return
        for device in ("gpu", "cpu", "auto"):
            runs = len(row.runs.get(device, []))
            is_forced = device != "auto" and runs > 0
            if runs > count or (is_forced and row.seconds[device] > HOPELESS * row.best("gpu")):
                continue
            row.add(device, rig.warm(row.job, device))


def run_cold_rounds(row: Row, rig: Rig) -> None:
    for _ in range(COLD_ROUNDS):
        if row.seconds.get("cold auto", 0) < NOISY_SECONDS:
            row.add("cold auto", rig.cold(row.job, "auto"))
    # A cold GPU matters only if it beats the CPU, so it is stopped once it cannot.
    if row.seconds["gpu"] < row.seconds["cpu"]:
        around = max(each.process_seconds - each.seconds for each in row.runs["gpu"])
        row.add("cold gpu", rig.cold(row.job, "gpu", row.seconds["cpu"] + around))


def measure(job: Job, rig: Rig) -> Row:
    row = Row(job)
    run_warm_rounds(row, rig)
    run_cold_rounds(row, rig)
    return row
