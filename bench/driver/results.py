"""What the benchmark measures, and the ratios between the measurements."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

# A ceiling only moves the data: no filter can be faster.
Role = Literal["firth", "peer", "ceiling"]


@dataclass
class Result:
    """One contender on one case. Times are in seconds."""

    name: str
    role: Role
    seconds: float | None = None
    error: float | None = None  # None where it is not finite.
    tolerance: float = 0.0
    call_median: float | None = None
    call_p99: float | None = None
    peak_bytes: int | None = None
    detail: str = ""
    failure: str | None = None  # Why there is no time.
    turns: list[float] = field(default_factory=list)  # If all contenders took turns closely.

    @property
    def correct(self) -> bool:
        return self.error is not None and self.error <= self.tolerance

    @property
    def valid_seconds(self) -> float | None:
        """The time, if it was spent on the right answer."""
        return self.seconds if self.correct else None

    def lead_over(self, other: "Result") -> float:
        """How many times as fast it is: turn by turn if they took turns, which cancels drift."""
        ours, theirs = self.turns or [self.seconds or 0], other.turns or [other.seconds or 0]
        return statistics.median(b / a for a, b in zip(ours, theirs, strict=True))


def typical(rounds: list[Result]) -> Result:
    """One contender's median round, unless some round went wrong."""
    ranked = sorted(rounds, key=lambda result: result.seconds or 0)
    return next((result for result in rounds if not result.correct), ranked[len(ranked) // 2])


@dataclass
class Case:
    """One workload at one size: the results in it did the same work."""

    workload: str
    channels: int
    frames: int
    taps: int | None
    results: list[Result] = field(default_factory=list)

    def gigasamples_per_second(self, result: Result) -> float | None:
        seconds = result.valid_seconds
        return self.channels * self.frames / seconds / 1e9 if seconds else None

    def versus_best(self, result: Result, role: Role) -> float | None:
        """How many times as fast `result` is as the fastest correct result in that role."""
        rivals = [r for r in self.results if r.role == role and r.valid_seconds]
        return min(map(result.lead_over, rivals)) if rivals and result.valid_seconds else None
