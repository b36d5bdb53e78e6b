"""Times several programs in turns that are milliseconds apart, so that all meet the same machine.

With --paced, a program warms up and prints "ready". For each line that it then reads, it does its
work once and prints the seconds. At the end of its input it checks its output and reports as usual.
"""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator

from driver.processes import Finished, finished, kill, start


class Player:
    """One program, which is stopped if it does not answer within `timeout` seconds."""

    def __init__(self, command: list[str], timeout: float, cleanup: contextlib.ExitStack) -> None:
        self.timeout = timeout
        self.turns: list[float] = []
        self.errors = cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.failure: str | None = None
        self.process: subprocess.Popen[str] | None = None
        try:
            self.process = start([*command, "--paced"], stdin=subprocess.PIPE, stderr=self.errors)
        except OSError as error:
            self.failure = str(error)
            return
        cleanup.callback(kill, self.process)
        self.read_line()

    def read_line(self) -> str:
        assert self.process and self.process.stdout
        watchdog = threading.Timer(self.timeout, self.give_up)
        watchdog.start()
        try:
            return self.process.stdout.readline()
        finally:
            watchdog.cancel()

    def give_up(self) -> None:
        assert self.process
        self.failure = f"stopped after {self.timeout:g} s"
        kill(self.process)

    def take_turn(self) -> None:
        if self.process and self.process.stdin:
            with contextlib.suppress(BrokenPipeError, ValueError):  # finish() finds the cause.
                os.write(self.process.stdin.fileno(), b"\n")
                self.turns.append(float(self.read_line()))

    def finish(self) -> Finished:
        if not self.process or not self.process.stdin:
            return Finished([], self.failure)
        self.process.stdin.close()
        output = "".join(iter(self.read_line, ""))
        status = self.process.wait()
        self.errors.seek(0)
        return finished(status, output, self.errors.read(), self.failure)


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    """For the programs started meanwhile. A shared machine's cores differ in speed."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def take_turns(
    commands: list[list[str]], rounds: int, timeout: float
) -> list[tuple[Finished, list[float]]]:
    """What each program reported, and the seconds of each of its turns."""
    with contextlib.ExitStack() as cleanup:
        players = [Player(command, timeout, cleanup) for command in commands]
        for player in players * rounds:
            player.take_turn()
        return [(player.finish(), player.turns) for player in players]
