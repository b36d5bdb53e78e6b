"""Runs contenders, each in a process of its own, so that a crash or a hang costs only its rows."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

BENCH = Path(__file__).resolve().parents[1]

# A child's peak memory counts its parent's, so a bare interpreter stands between them.
METER = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": time.perf_counter() - start, "peak_bytes": peak}))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Settings:
    """What the user chose. None leaves a choice to each workload."""

    programs: Path
    peers: list[str] | None
    taps: list[int] | None
    channels: int | None
    length: float
    threads: int | None
    device: str
    gpu: str
    seconds: float
    rounds: int | None
    timeout: float
    scratch: Path

    def wants(self, peer: str, module: str | None) -> bool:
        """Whether a peer was asked for, or else is installed."""
        if self.peers is not None:
            return peer in self.peers
        return module is None or bool(find_spec(module) or any(metadata.distributions(name=module)))


@dataclass(frozen=True)
class Finished:
    lines: list[dict[str, Any]]  # The JSON objects that it printed, one a line.
    failure: str | None


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def python_module(name: str) -> list[str]:
    return [sys.executable, "-m", f"driver.{name}"]


def start(
    command: list[str], stdin: int = subprocess.DEVNULL, stderr: int | IO[str] = subprocess.PIPE
) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command,
        cwd=BENCH,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        start_new_session=True,
    )


def kill(process: subprocess.Popen[str]) -> None:
    """With any workers that it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def finished(status: int, output: str, errors: str, failure: str | None) -> Finished:
    if failure is None and status != 0:
        note(errors.strip())
        failure = (errors.strip().splitlines() or [f"exit status {status}"])[-1]
    lines = [line for line in output.splitlines() if line.startswith('{"') and line.endswith("}")]
    return Finished([json.loads(line) for line in lines], failure)


def run(command: list[str], timeout: float) -> Finished:
    try:
        process = start(command)
    except OSError as error:
        return Finished([], str(error))

    failure = None
    try:
        process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        failure = f"stopped after {timeout:g} s"
    finally:
        kill(process)
    output, errors = process.communicate()
    return finished(process.returncode, output, errors, failure)


def run_metered(command: list[str], timeout: float) -> Finished:
    """As run(), with a last line of wall time and the peak memory of its largest process."""
    return run([sys.executable, "-I", "-S", "-c", METER, *command], timeout)
