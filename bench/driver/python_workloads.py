"""The workloads of the Python module. All contenders of a case take turns in one process, round
after round, so that a machine whose speed drifts favours none."""

from dataclasses import dataclass
from importlib.util import find_spec

from driver.processes import Settings, note, python_module, run
from driver.results import Case, Result


@dataclass(frozen=True)
class Workload:
    modules: tuple[str, ...]  # What it imports.
    channels: int
    frames: int
    taps: tuple[int, ...]


WORKLOADS = {
    "array-python": Workload(("firth",), 384, 2**16, (31, 127, 511, 2047)),
    "resident-python": Workload(("firth",), 384, 2**19, (31, 511, 8191)),
    "raw-mne": Workload(("firth", "mne"), 64, 600_000, (3301,)),  # 1-40 Hz at 1 kHz.
    "launch-python": Workload(("firth", "pyopencl"), 64, 5000, ()),  # A launch for each frame.
}


def lacks_modules(name: str) -> bool:
    return name in WORKLOADS and not all(map(find_spec, WORKLOADS[name].modules))


def measure(name: str, settings: Settings) -> list[Case]:
    workload = WORKLOADS[name]
    channels = settings.channels or workload.channels
    frames = max(1, round(workload.frames * settings.length))
    if name == "launch-python":
        counts = [frames, settings.rounds or 9]
        results = results_of("kernel_launches", [settings.gpu, *counts], settings)
        return [Case(name, workload.channels, frames, None, results)]
    cases = []
    for taps in workload.taps if name == "raw-mne" else settings.taps or workload.taps:
        note(f"  {taps} taps")
        counts = [channels, frames, taps, settings.threads or 1, settings.rounds or 3]
        arguments = [name, settings.programs, settings.gpu, *counts]
        results = results_of("python_contenders", arguments, settings)
        cases.append(Case(name, channels, frames, taps, results))
    return cases


def results_of(module: str, arguments: list[object], settings: Settings) -> list[Result]:
    finished = run([*python_module(module), *map(str, arguments)], settings.timeout)
    failure = Result("firth", "firth", failure=finished.failure or "it gave no result")
    return [Result(**line) for line in finished.lines] or [failure]
