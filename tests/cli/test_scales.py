"""In every format with a scale, results are neither clipped nor rounded away."""

from pathlib import Path

import mne
import numpy as np
import pyedflib
import pytest
import wfdb
from recording_support import write_brainvision, write_wfdb
from support import (
    Signal,
    assert_within,
    filter_file,
    noise,
    save_taps,
    warned,
    write_edf,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")

FORMATS = ["edf", "bdf", "multiplexed", "vectorized", "wfdb"]


def write(kind, x):
    """Frames x channels at 1000 Hz. Returns the names of the input and of an output."""
    if kind in ("edf", "bdf"):
        signals = [Signal(f"C{i}", column) for i, column in enumerate(x.T)]
        return write_edf(f"in.{kind}", signals, len(x) // 1000), f"out.{kind}"
    if kind == "wfdb":
        return write_wfdb("in", x, rate=1000), "out.hea"
    return write_brainvision("in", x, DataOrientation=kind.upper()), "out.vhdr"


def read(path):
    """Physical values by the format's usual reader, and each channel's step."""
    path = Path(path)
    if path.suffix == ".hea":
        record = wfdb.rdrecord(path.stem)
        return record.p_signal, 1 / np.array(record.adc_gain)
    if path.suffix == ".vhdr":
        raw = mne.io.read_raw_brainvision(path, verbose="error")
        return raw.get_data().T * 1e6, np.array([each["cal"] for each in raw.info["chs"]])
    with pyedflib.EdfReader(str(path)) as edf:
        span = edf.getPhysicalMaximum() - edf.getPhysicalMinimum()
        values = [edf.readSignal(i) for i in range(edf.signals_in_file)]
        return np.transpose(values), span / (edf.getDigitalMaximum() - edf.getDigitalMinimum())


def expected(source, low, high):
    taps = mne.filter.create_filter(None, 1000, low, high, verbose="error")
    return zero_phase(taps, read(source)[0])


@pytest.mark.parametrize("kind", FORMATS)
def test_spikes_on_an_offset_keep_their_height(kind):
    x = noise(100_000, 3, scale=300)
    x[:, 1] = -30_000
    x[500::1000, 1] = 30_000
    source, out = write(kind, x)
    summary = filter_file(source, out, "--highpass", 1)
    y, steps = read(out)
    assert_within(y / steps, expected(source, 1, None) / steps, 0.6)
    assert summary["clipped"] == 0

    # With an offset, the result fits at the old step.
    ratios = steps / read(source)[1]
    coarser = kind in ("multiplexed", "vectorized")
    assert ratios == pytest.approx([1, 1.83 if coarser else 1, 1], rel=0.02)
    assert warned(summary, "'E1'", "coarser") == coarser


@pytest.mark.parametrize("kind", FORMATS)
def test_a_narrow_band_is_not_rounded_away(kind):
    t = np.arange(20_000) / 1000
    x = np.round(300 * np.sin(2 * np.pi * 7 * t) + 0.4 * np.sin(2 * np.pi * 200 * t))
    x = np.column_stack([x, noise(20_000)]).astype(np.int16)
    source, out = write(kind, x)
    summary = filter_file(source, out, "--band", 150, 250)
    (y, steps), exact = read(out), expected(source, 150, 250)
    assert ((y - exact).std(axis=0) < 0.005 * exact.std(axis=0)).all()
    assert steps[1] == read(source)[1][1]
    assert (summary["passes"], summary["warnings"]) == (2, [])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_scale_that_serves_costs_one_pass(kind):
    x = noise(20_000, 3, scale=2)
    x[:, 1] = 12_345
    source, out = write(kind, x)
    assert filter_file(source, out, "--taps", save_taps([1]))["passes"] == 1
    assert np.array_equal(read(out)[0], read(source)[0])
    assert filter_file(source, out, "--band", 1, 40, "--pick", 1, "--force")["passes"] == 1


@pytest.mark.parametrize(
    ("fmt", "baseline", "size"), [("16", -160_000, 8000), ("212", -5000, 400), ("80", -128, 25)]
)
def test_a_wfdb_baseline_outside_the_storage_moves(fmt, baseline, size):
    x = noise(10_000, 1, scale=size).clip(-3 * size, 3 * size)
    write_wfdb("in", x, fmt, baseline, rate=1000)
    filter_file("in.hea", "out.hea", "--highpass", 1)
    y, steps = read("out.hea")
    assert steps == [1 / 200]
    assert_within(y, expected("in.hea", 1, None), 0.51 / 200)
