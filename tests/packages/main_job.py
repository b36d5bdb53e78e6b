"""`make FOLDER` writes in.edf, and what MNE makes of it. `check FOLDER FILE` compares a result."""

import sys
from pathlib import Path

import edfio
import numpy as np

RATE = 250
STEP = 0.1  # uV for each count.


def read(path):
    return np.stack([signal.data for signal in edfio.read_edf(path).signals])


def make(folder):
    import mne

    noise = np.random.default_rng(0).normal(100, 200, (4, 20 * RATE))
    signals = [edfio.EdfSignal(x, RATE, physical_range=(-3276.8, 3276.7)) for x in noise]
    edfio.Edf(signals).write(folder / "in.edf")
    filtered = mne.filter.filter_data(read(folder / "in.edf"), RATE, 1, 40, verbose=False)
    np.save(folder / "expected.npy", filtered)


def check(folder, result):
    np.testing.assert_allclose(read(result), np.load(folder / "expected.npy"), rtol=0, atol=STEP)


if __name__ == "__main__":
    {"make": make, "check": check}[sys.argv[1]](*map(Path, sys.argv[2:]))
