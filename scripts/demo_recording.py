"""Makes the demo's EEG recording, and measures what filtering did to it.

Only the standard library is used, so that the demo has nothing to install for it.
"""

import argparse
import cmath
import math
import random
import struct
from pathlib import Path
from typing import NamedTuple

CHANNELS = 32
RATE = 1000
SECONDS = 1800
PERIOD = 10  # Seconds after which the signal repeats: whole cycles of every component.
MICROVOLTS_PER_COUNT = 0.1
NOISE_MICROVOLTS = 5.0
HEADER_BYTES = 256 * (CHANNELS + 1)
RECORD = struct.Struct(f"<{CHANNELS * RATE}h")  # One second, channel by channel.


class Component(NamedTuple):
    name: str
    hertz: float
    microvolts: float


COMPONENTS = (
    Component("electrode drift", 0.1, 400.0),
    Component("alpha rhythm", 10.0, 30.0),
    Component("mains hum", 60.0, 150.0),
)


def edf_header() -> bytes:
    def each_channel(text: str, width: int) -> str:
        return text.ljust(width) * CHANNELS

    fields = [
        f"{0:<8}{'X X X X':<80}{'Startdate X X X X':<80}01.01.0000.00.00",
        f"{HEADER_BYTES:<8}{'':<44}{SECONDS:<8}{1:<8}{CHANNELS:<4}",
        *(f"EEG {channel + 1}".ljust(16) for channel in range(CHANNELS)),
        each_channel("", 80),
        each_channel("uV", 8),
        *(each_channel(f"{limit * MICROVOLTS_PER_COUNT:.1f}", 8) for limit in (-32767, 32767)),
        *(each_channel(str(limit), 8) for limit in (-32767, 32767)),
        each_channel("", 80),
        each_channel(str(RATE), 8),
        each_channel("", 32),
    ]
    return "".join(fields).encode("ascii")


def one_period(generator: random.Random) -> list[int]:
    """A channel's counts: every component at a phase of its own, and noise."""
    signal = [generator.gauss(0, NOISE_MICROVOLTS) for _ in range(PERIOD * RATE)]
    for _, hertz, microvolts in COMPONENTS:
        step, phase = math.tau * hertz / RATE, generator.uniform(0, math.tau)
        signal = [x + microvolts * math.sin(step * n + phase) for n, x in enumerate(signal)]
    return [round(x / MICROVOLTS_PER_COUNT) for x in signal]


def make(path: Path) -> None:
    generator = random.Random(1)
    channels = [one_period(generator) for _ in range(CHANNELS)]
    records = [
        RECORD.pack(*(count for channel in channels for count in channel[start : start + RATE]))
        for start in range(0, PERIOD * RATE, RATE)
    ]
    with path.open("wb") as file:
        file.write(edf_header())
        file.writelines(records[second % PERIOD] for second in range(SECONDS))
    print(
        f"Made {path}: {CHANNELS} channels at {RATE} Hz, {SECONDS // 60} minutes, "
        f"{path.stat().st_size / 1e6:.0f} MB, with drift and mains hum."
    )


def read_middle(path: Path) -> list[float]:
    """One period of the first channel, in microvolts. The output fits the input's ranges."""
    with path.open("rb") as file:
        file.seek(HEADER_BYTES + SECONDS // 2 * RECORD.size)
        records = RECORD.iter_unpack(file.read(PERIOD * RECORD.size))
    return [count * MICROVOLTS_PER_COUNT for record in records for count in record[:RATE]]


def amplitude(signal: list[float], hertz: float) -> float:
    step = -1j * math.tau * hertz / RATE
    return 2 * abs(sum(x * cmath.exp(step * n) for n, x in enumerate(signal))) / len(signal)


def compare(before: Path, after: Path) -> None:
    signals = read_middle(before), read_middle(after)
    print(f"{'Measured in EEG 1':<26}{'before':>12}{'after':>12}{'change':>12}")
    for name, hertz, _ in COMPONENTS:
        old, new = (amplitude(signal, hertz) for signal in signals)
        label = f"{name}, {hertz:g} Hz"
        print(f"{label:<26}{old:9.2f} uV{new:9.2f} uV{20 * math.log10(new / old):+9.1f} dB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "compare"])
    parser.add_argument("files", type=Path, nargs="+", help="make: OUT; compare: BEFORE AFTER")
    arguments = parser.parse_args()
    if arguments.action == "make":
        make(*arguments.files)
    else:
        compare(*arguments.files)


if __name__ == "__main__":
    main()
