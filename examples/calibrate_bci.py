"""Trains a network on some runs of an SSVEP experiment, and classifies the others as if live.

    python calibrate_bci.py FOLDER

FOLDER has six runs from a Muse headband, as in NeuroTechX's eeg-notebooks. A marker of 1 starts 3 s
of a 30 Hz flicker, and one of 2 a 20 Hz flicker. ssvep.onnx is an EEGNet with random weights.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import firth

RATE, CHANNELS = 256, 5
WINDOW, HOP = RATE, RATE // 4
STARTS = range(RATE // 2, 2 * RATE, HOP)  # Of the windows within a trial.
FILTER = firth.Step(band=(10, 45), phase="causal")


def read_run(path):
    """Channels x frames, and the first frame and the label of each whole trial."""
    table = np.loadtxt(path, np.float32, delimiter=",", skiprows=1)
    onsets = np.flatnonzero(table[: -3 * RATE, -1])
    return table[:, 1:-1].T, onsets, table[onsets, -1].astype(int) - 1


def training_windows(paths):
    windows, labels = [], []
    for x, onsets, trial_labels in map(read_run, paths):
        filtered = firth.Chain([FILTER], CHANNELS, rate=RATE).process(x)
        for start in STARTS:
            windows += [filtered[:, first : first + WINDOW] for first in onsets + start]
            labels += list(trial_labels)
    return np.array(windows, np.float32), np.array(labels)


def live_accuracy(model_path, paths):
    """Each trial is judged by the one window that starts a second into it."""
    classify = firth.Step(every=(WINDOW / RATE, HOP / RATE), model=model_path)
    right = []
    for x, onsets, labels in map(read_run, paths):
        chain = firth.Chain([FILTER, classify], CHANNELS, rate=RATE)
        packets = np.split(x, range(12, x.shape[1], 12), axis=1)
        scores = np.hstack([chain.process(packet) for packet in packets])
        right += list(scores[:, (onsets + RATE) // HOP].argmax(axis=0) == labels)
    return np.mean(right)


def main():
    runs = sorted(Path(sys.argv[1]).glob("*.csv"))
    model = firth.Model(Path(__file__).with_name("ssvep.onnx"))
    model.fit(
        *training_windows(runs[:4]),
        learning_rate=0.003,
        progress=lambda epoch: print(f"loss {epoch['loss']:.3f}"),
    )
    with tempfile.TemporaryDirectory() as folder:
        model.save(trained := Path(folder) / "trained.onnx")
        print(f"{live_accuracy(trained, runs[4:]):.1%} of the other runs' trials are right")


if __name__ == "__main__":
    main()
