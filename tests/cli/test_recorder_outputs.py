"""Recorders' own formats, converted to those that any source can be written as."""

from datetime import UTC, datetime

import bioread
import mne
import numpy as np
import pytest
from recorder_support import column, info, recording, require, values
from support import as_json

pytestmark = pytest.mark.usefixtures("workspace")


def converted(path, out, *options):
    as_json("convert", path, out, *options)
    return mne.io.read_raw(out, preload=True, verbose="error")


@pytest.mark.parametrize("out", ["out.edf", "out.bdf", "out.vhdr"])
@pytest.mark.parametrize(
    ("name", "stream"),
    [
        ("xdf/minimal.xdf", "SendDataC"),
        ("intan/example.rhd", "amplifier"),
        ("blackrock/example_2.ns2", "ns2"),
        ("biopac/r42_test.acq", "1000Hz"),
        ("biopac/nojournal-5.0.1-c.acq", "1000Hz"),
    ],
)
def test_mne_reads_what_the_input_holds(name, stream, out):
    # The tests of each format compare `info` and `values` with its usual reader.
    path, chosen = recording(name), ["--stream", stream]
    require("zlib", path)
    require("pugixml", path)
    described, raw = info(path, *chosen), converted(path, out, *chosen)
    signals = [i for i, kind in enumerate(column(described, "kind")) if kind == "signal"]
    channels = [described["channels"][i] for i in signals]
    assert raw.info["sfreq"] == pytest.approx(channels[0]["rate"], rel=1e-9)

    expected = values(path, *chosen)
    volts = [{"uV": 1e-6, "mV": 1e-3}.get(each["unit"], 1) for each in channels]
    actual = raw.get_data(signals).T[: len(expected)] / volts
    steps = np.abs([each["gain"] for each in channels])
    assert np.all(np.abs(actual - expected) <= steps / 2)

    marks = list(zip(raw.annotations.onset, raw.annotations.description, strict=True))
    for event in described["events"]:
        if 0 <= event["onset"] < raw.times[-1]:
            near = [text for at, text in marks if abs(at - event["onset"]) <= 1 / raw.info["sfreq"]]
            assert any(event["text"][:40] in text.replace(r"\1", ",") for text in near), event


def test_the_start_of_an_xdf_recording():
    path = recording("xdf/empty_streams.xdf")
    require("pugixml", path)
    assert b"<datetime>2025-01-31T00:21:17+0000<" in path.read_bytes()
    start = converted(path, "out.vhdr").info["meas_date"]
    assert start == datetime(2025, 1, 31, 0, 21, 17, tzinfo=UTC)


def test_the_start_of_a_biopac_recording():
    path = recording("biopac/nojournal-5.0.1.acq")
    start = converted(path, "out.vhdr", "--stream", "1000Hz").info["meas_date"]
    assert start == bioread.read(str(path)).earliest_marker_created_at
