"""Envelopes and windows from file to file. tests/python compares more of their numbers."""

from pathlib import Path

import mne
import numpy as np
import onnxruntime
import pytest
from scipy import signal
from support import (
    ROOT,
    Signal,
    annotations,
    filter_file,
    noise,
    read_edf,
    refused,
    relative_error,
    run,
    treated,
    warned,
    write_edf,
)

pytestmark = pytest.mark.usefixtures("workspace")

X = noise(2, 1000)
POWER = ("--every", "2,1.5", "--power", "8-12,5e-1-4")
NAMES = ["Fz_8-12Hz", "Fz_0.5-4Hz", "Cz_8-12Hz", "Cz_0.5-4Hz"]


def power_of(x):
    """Windows × channels and bands, at 100 Hz."""
    windows = np.lib.stride_tricks.sliding_window_view(x * 1.0, 200, axis=1)[:, ::150]
    f, density = signal.welch(windows.swapaxes(0, 1), 100, nperseg=200)
    bands = [density[..., (low <= f) & (f < high)].sum(-1) / 2 for low, high in ((8, 12), (0.5, 4))]
    return np.stack(bands, -1).reshape(-1, 2 * len(x))


def write_eeg(*others, **options):
    signals = [Signal("Fz", X[0]), Signal("Cz", X[1], "-1000", "5553.5"), *others]
    write_edf("in.edf", signals, 10, **options)
    return np.array([each.physical for each in signals[:2]])


def test_band_power_replaces_every_channel():
    physical = write_eeg(Signal("Status", np.arange(1000) // 300, "-32768", "32767", unit=""))
    summary = filter_file("in.edf", "out.vhdr", *POWER, "--report", "r.html")
    raw = mne.io.read_raw_brainvision("out.vhdr", verbose="error")
    assert (raw.ch_names, raw.info["sfreq"]) == (NAMES, pytest.approx(1 / 1.5))
    assert relative_error(raw.get_data().T, power_of(physical)) < 1e-5
    assert "uV^2" in Path("out.vhdr").read_text("utf-8")
    assert treated(summary, "filtered") == NAMES
    assert warned(summary, "Status: left out")
    page = Path("r.html").read_text("utf-8")
    assert "sampled at 100 Hz were reduced to their power at 8-12, 0.5-4 Hz in windows" in page
    assert "--every 2,1.5 --power 8-12,0.5-4" in page
    assert "4 channels processed" in page


def test_windows_start_again_after_a_gap():
    physical = write_eeg(annotations([0, 1, 2, 3, 10, 20, 21, 22, 23, 24]), variant="EDF+D")
    filter_file("in.edf", "out.csv", *POWER)
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert table[:, 0].tolist() == [0, 1.5, 20, 21.5, 23]
    expected = np.vstack([power_of(physical[:, :400]), power_of(physical[:, 500:])])
    assert relative_error(table[:, 2:], expected) < 1e-5
    refused("in.edf", "out.vhdr", *POWER, saying="windows in 3 segments; write .csv")


def test_a_crop_keeps_the_windows_of_the_whole():
    physical = write_eeg()
    filter_file("in.edf", "out.npy", *POWER, "--start", 3, "--stop", 8)
    assert relative_error(np.load("out.npy"), power_of(physical)[2:5]) < 1e-5
    refused("in.edf", "none.npy", *POWER, "--start", 9, saying="shorter than one window")


def test_integers_through_a_pipe_give_floating_point_power():
    raw = ("--channels", 2, "--dtype", "int16", "--rate", 100)
    result = run("filter", "-", "-", *raw, *POWER, input=X.T.tobytes())
    assert relative_error(np.frombuffer(result.stdout, "<f4").reshape(-1, 4), power_of(X)) < 1e-5


def test_what_cannot_be_cut_into_windows_or_stored_is_refused():
    write_eeg()
    refused("in.edf", "out.edf", *POWER, saying="write .vhdr, .npy or .csv")
    refused("in.edf", "out.npy", "--every", 11, "--power", "8-12", saying="shorter than one window")
    refused("in.edf", "out.npy", "--every", 1, "--power", 8, saying="as in 8-12", status=2)
    refused("in.edf", "out.npy", "--every", 1, "--model", "absent.onnx", saying="absent.onnx")
    write_eeg(Signal("EMG", noise(2000)))
    refused("in.edf", "out.npy", *POWER, saying=["needs one rate", "--pick"])


def test_a_model_gets_physical_values(device):
    model, stored = ROOT / "tests/ml/models/digits.onnx", noise(8, 100, scale=5)
    signals = [Signal(f"E{i}", row, "-3276.3", "3277.2") for i, row in enumerate(stored)]
    write_edf("in.edf", signals, 10)
    filter_file("in.edf", "out.npy", "--every", 0.8, "--model", model, "--device", device)
    physical = np.array([each.physical[:96] for each in signals], np.float32)
    windows = physical.reshape(1, 8, 12, 8).transpose(2, 0, 1, 3)
    expected = onnxruntime.InferenceSession(model).run(None, {"x": windows})[0]
    assert relative_error(np.load("out.npy"), expected) < 1e-5


def test_an_envelope_is_positive_where_the_gain_is_negative(device):
    tone = 1000 * np.sin(2 * np.pi * np.arange(2000) / 10)
    write_edf("in.edf", [Signal("Fz", tone.round(), "3276.7", "-3276.8")], 20)
    summary = filter_file("in.edf", "out.edf", "--band", 8, 12, "--envelope", "--device", device)
    assert summary["description"].endswith("zero phase, envelope")
    (result,) = read_edf("out.edf").signals
    np.testing.assert_allclose(result.physical[300:-300], 100, rtol=0.01)
    assert "HP:8" not in result.prefilter
