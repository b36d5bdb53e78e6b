"""The hardware and the versions that a run's figures belong to."""

import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

PACKAGES = re.compile(r"numpy|scipy|ipp|mne|spikeinterface|torch|cupy(-.*)?")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return match[1] if match else platform.machine()


def first_line(*command: str) -> str:
    """Empty if the program is missing or fails."""
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return result.stdout.partition("\n")[0]


def describe(programs: Path) -> dict[str, str]:
    facts = {
        "cpu": f"{processor()}, {usable_cores()} cores, {memory_bytes() / 2**30:.0f} GiB",
        "gpu": first_line("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"),
        "system": platform.platform(),
        "firth": first_line(str(programs / "firth"), "--version").removeprefix("firth "),
        "python": platform.python_version(),
    }
    packages = {p.name.lower(): p.version for p in metadata.distributions() if p.name}
    facts |= {name: packages[name] for name in sorted(packages) if PACKAGES.fullmatch(name)}
    return {name: fact for name, fact in facts.items() if fact}
