"""After a band-pass with decimation, each format's usual reader gives the right rate, band, units,
values and events."""

import mne
import numpy as np
import pyedflib
import pytest
import wfdb
from recording_support import (
    cue_chunks,
    require_wav,
    wav_chunks,
    write_brainvision,
    write_wav,
    write_wfdb,
)
from scipy.io import wavfile
from support import assert_within, filter_file, noise, zero_phase

pytestmark = pytest.mark.usefixtures("workspace")
mne.set_log_level("ERROR")

JOB = "--band", 1, 40, "--decimate", 5
X = noise(20_000, 2)
FILTERED = zero_phase(mne.filter.create_filter(None, 1000, 1, 40), X)[::5]


def assert_mne_reads(raw, step):
    assert [raw.info[key] for key in ("sfreq", "highpass", "lowpass")] == [200, 1, 40]
    assert_within(raw.get_data(["Cz", "Pz"]).T / step, FILTERED, 0.52)
    assert list(raw.annotations.onset) == pytest.approx([2.5, 11.005])


@pytest.mark.parametrize(
    ("suffix", "kind"), [("edf", pyedflib.FILETYPE_EDFPLUS), ("bdf", pyedflib.FILETYPE_BDFPLUS)]
)
def test_edf(suffix, kind):
    ranges = {"physical_min": -3276.8, "physical_max": 3276.7}
    ranges |= {"digital_min": -32768, "digital_max": 32767}
    common = {"dimension": "uV", "sample_frequency": 1000, "prefilter": "HP:0.1Hz LP:300Hz"}
    with pyedflib.EdfWriter(f"in.{suffix}", 2, kind) as writer:
        writer.setSignalHeaders([{"label": name, **common, **ranges} for name in ("Cz", "Pz")])
        writer.writeSamples(np.ascontiguousarray(X.T, np.int32), digital=True)
        writer.writeAnnotation(2.5, 1, "Réveil")
        writer.writeAnnotation(11.005, 0, "Tone")
    filter_file(f"in.{suffix}", f"out.{suffix}", *JOB)

    assert_mne_reads(mne.io.read_raw(f"out.{suffix}"), 0.1e-6)
    with pyedflib.EdfReader(f"out.{suffix}") as reader:
        assert list(reader.getSampleFrequencies()) == [200, 200]
        assert reader.getPrefilter(1).startswith("HP:1Hz LP:40Hz")
        assert reader.getPhysicalDimension(1) == "uV"
        assert_within(reader.readSignal(1), FILTERED[:, 1] / 10, 0.052)
        events = list(zip(*reader.readAnnotations(), strict=True))
        assert events == [(2.5, 1, "Réveil"), (11.005, 0, "Tone")]


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
def test_brainvision(orientation):
    markers = ["Comment,Réveil,2501,1000,0", "Stimulus,S  1,11006,1,0"]
    samples = np.column_stack([X, np.zeros_like(X)])
    names = ["Cz", "Pz", "Trigger line", "Temp"]
    write_brainvision("in", samples, markers, names, DataOrientation=orientation, DataPoints=20_000)
    filter_file("in.vhdr", "out.vhdr", *JOB)
    raw = mne.io.read_raw_brainvision("out.vhdr")
    assert_mne_reads(raw, 0.5e-6)
    assert list(raw.annotations.description) == ["Comment/Réveil", "Stimulus/S  1"]
    assert raw.annotations.duration[0] == 1


def test_wfdb():
    write_wfdb("in", X + 100, baseline=100, rate=1000)
    wfdb.wrann("in", "atr", np.array([2500, 11_005]), ["+", "N"], aux_note=["(AFIB", ""])
    filter_file("in.hea", "out.hea", *JOB)
    record, events = wfdb.rdrecord("out"), wfdb.rdann("out", "atr")
    assert (record.fs, record.units) == (200, ["mV", "mV"])
    assert "band-pass 1-40 Hz" in record.comments[-1]
    assert_within(record.p_signal * 200, FILTERED, 0.52)
    assert list(events.sample / events.fs) == [2.5, 11.005]
    assert (events.symbol, events.aux_note) == (["+", "N"], ["(AFIB", ""])


def test_wav():
    require_wav()
    write_wav("in.wav", X, rate=1000, after=cue_chunks([(2500, "Tone")]))
    filter_file("in.wav", "out.wav", *JOB)
    rate, y = wavfile.read("out.wav")
    assert (rate, y.dtype) == (200, np.int16)
    assert_within(y, FILTERED, 0.52)
    chunks = wav_chunks("out.wav")
    assert b"band-pass 1-40 Hz" in chunks[b"INFO"]
    assert np.frombuffer(chunks[b"cue "], "<u4")[6] == 500
