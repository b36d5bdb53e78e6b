"""Reading the formats that firth does not write, for comparison with their usual readers."""

import subprocess

import numpy as np
import pytest
from support import ROOT, as_json, filter_file, measured, run, save_taps

RECORDINGS = ROOT.parent / "shared/recordings"


def recording(name):
    if not (RECORDINGS / name).exists():
        pytest.skip(f"the public recordings are not in {RECORDINGS}")
    return RECORDINGS / name


def require(library, *arguments):
    """Skips the test if `firth info` says that this library is not built in."""
    if f"built without {library}".encode() in run("info", *arguments).stderr:
        pytest.skip(f"firth was built without {library}")


def info(path, *options):
    return as_json("info", path, *options)


def column(described, key):
    return [channel[key] for channel in described["channels"]]


def segments(described):
    """As an array of (first record, onset)."""
    return np.array([(each["first_record"], each["onset"]) for each in described["segments"]])


def assert_events(described, expected, error=1e-9):
    """`expected` are (onset, text)."""
    assert [event["text"] for event in described["events"]] == [text for _, text in expected]
    onsets = [event["onset"] for event in described["events"]]
    np.testing.assert_allclose(onsets, [onset for onset, _ in expected], rtol=0, atol=error)


def values(path, *options, pick=None):
    """Physical values as frames x channels: of the signals, or of the numbers in `pick`."""
    picked = [] if pick is None else ["--pick", ",".join(map(str, pick))]
    taps = ["--taps", save_taps([1.0]), "--precision", "float64"]
    filter_file(path, "out.npy", "--force", *taps, *picked, *options)
    return np.load("out.npy")


def assert_values(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-9)


def neo_values(reader, stream=0):
    """Of all segments, as frames x channels."""
    parts = [
        reader.get_analogsignal_chunk(0, segment, stream_index=stream)
        for segment in range(reader.segment_count(0))
    ]
    return reader.rescale_signal_raw_to_float(np.vstack(parts), "float64", stream_index=stream)


def neo_segments(reader):
    count = reader.segment_count(0)
    sizes = [reader.get_signal_size(0, segment, 0) for segment in range(count)]
    starts = np.array([reader.get_signal_t_start(0, segment, 0) for segment in range(count)])
    return np.column_stack([np.cumsum([0, *sizes[:-1]]), starts - starts[0]])


def neo_events(reader):
    """As (onset, text), from the first frame."""
    events = []
    for segment in range(reader.segment_count(0)):
        for channel in range(reader.event_channels_count()):
            stamps, _, texts = reader.get_event_timestamps(0, segment, channel)
            times = reader.rescale_event_timestamp(stamps, "float64", channel)
            events += zip(times - reader.get_signal_t_start(0, 0, 0), map(str, texts), strict=True)
    return sorted(events)


def assert_past_limit(path, saying):
    result = subprocess.run(measured("info", path), capture_output=True, text=True, check=False)
    message, peak_kib = result.stderr.splitlines()
    assert result.returncode == 1 and saying in message
    assert int(peak_kib) < 200_000


def job():
    """The rest of a command that would filter any recording."""
    return "job.npy", "--taps", save_taps([1.0])
