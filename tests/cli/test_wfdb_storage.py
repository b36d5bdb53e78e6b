"""WFDB's signal formats, skew and segments, against wfdb."""

from pathlib import Path

import numpy as np
import pytest
import wfdb
from recorder_support import assert_events, info, recording, require, segments
from support import as_json, corpus, noise, refused, save_taps

pytestmark = pytest.mark.usefixtures("workspace")


def assert_read_as_by_wfdb(header, reference=None):
    require("libsndfile", header)
    record = wfdb.rdrecord(str(Path(reference or header).with_suffix("")), smooth_frames=False)
    for index, expected in enumerate(record.e_p_signal):
        taps = ["--taps", save_taps([1]), "--precision", "float64", "--force", "--pick", index]
        as_json("filter", header, "out.npy", *taps)
        np.testing.assert_allclose(np.load("out.npy").ravel(), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", ["binformats.hea", "flacformats.hea", "041s/041s.hea"])
def test_public_records(name):
    assert_read_as_by_wfdb(recording(f"wfdb/{name}"))


@pytest.mark.parametrize("name", ["310derive", "mixedsignals", "test01_00s_skewframe"])
def test_records_that_are_stored_anew(name):
    source = corpus(f"wfdb/{name}.hea")
    assert_read_as_by_wfdb(source)
    assert not any(
        "checksum" in each for each in as_json("convert", source, "same.hea")["warnings"]
    )
    assert_read_as_by_wfdb(source, "same.hea")


def test_differences_can_be_read_from_anywhere():
    changes = np.random.default_rng(0).integers(-20, 21, (40_000, 2)).astype(np.int8)
    changes.tofile("in.dat")
    Path("in.hea").write_text("in 2 1000 40000\n" + "in.dat 8 1 12 0 100\n" * 2)
    as_json("filter", "in.hea", "out.npy", "--taps", save_taps([1]), "--start", 25.001)
    assert np.array_equal(np.load("out.npy"), 100 + np.cumsum(changes, axis=0)[25_001:])


def test_segments_with_a_layout_gaps_and_scales_of_their_own():
    for name, signals in {"a": ["100(5)/mV II", "10/mmHg ABP"], "b": ["20/mmHg ABP"]}.items():
        noise(100, len(signals), seed=len(signals)).tofile(f"{name}.dat")
        lines = [f"{name}.dat 16 " + each.replace(" ", " 16 0 0 0 0 ") for each in signals]
        Path(f"{name}.hea").write_text("\n".join([f"{name} {len(lines)} 100 100", *lines, ""]))
    layout = "layout 2 100 0\n~ 0 100/mV 16 0 0 0 0 II\n~ 0 10/mmHg 16 0 0 0 0 ABP\n"
    Path("layout.hea").write_text(layout)
    Path("in.hea").write_text("in/4 2 100 250\nlayout 0\na 100\n~ 50\nb 100\n")
    wfdb.wrann("in", "atr", np.array([170]), ["N"])

    assert segments(info("in.hea")).tolist() == [[0, 0], [100, 1.5]]
    assert_events(info("in.hea"), [(1.7, "N")])
    as_json("convert", "in.hea", "out.npy")
    expected = np.delete(wfdb.rdrecord("in").p_signal, np.s_[100:150], axis=0)
    np.testing.assert_allclose(np.load("out.npy"), expected, rtol=1e-12)
    refused("in.hea", "out.hea", "--lowpass", 10, saying="several segments")
    refused(recording("wfdb/binformats.hea"), "out.hea", "--lowpass", 10, saying="over 16 bits")
