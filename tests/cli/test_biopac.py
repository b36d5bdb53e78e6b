"""AcqKnowledge files, plain and compressed."""

import struct
import zlib
from pathlib import Path

import bioread
import numpy as np
import pytest
from recorder_support import (
    assert_events,
    assert_past_limit,
    assert_values,
    column,
    info,
    job,
    recording,
    require,
    segments,
    values,
)
from support import noise, refused, warned

pytestmark = pytest.mark.usefixtures("workspace")


class Fields(bytearray):
    def __init__(self, order, size=0):
        super().__init__(size)
        self.order = order

    def put(self, offset, layout, *numbers):
        struct.pack_into(self.order + layout, self, offset, *numbers)
        return self

    def add(self, layout, *numbers):
        self.extend(struct.pack(self.order + layout, *numbers))


def interleaved(channels, order):
    frames = np.concatenate([divider * np.arange(len(x)) for _, divider, x in channels])
    pieces = [
        np.pad(
            x.astype(x.dtype.newbyteorder(order)).view("uint8").reshape(len(x), -1).astype("int16"),
            [(0, 0), (0, 8 - x.itemsize)],
            constant_values=-1,
        )
        for _, _, x in channels
    ]
    padded = np.vstack(pieces)[np.argsort(frames, kind="stable")]
    return padded[padded >= 0].astype("uint8").tobytes()


def add_markers_and_journal(data, revision, markers):
    if revision < 61:
        data.add("2i", 0, len(markers))
        for frame, _, words in markers:
            data.add(f"i6xh{len(words) + 1}s", frame, len(words), words.encode("latin-1"))
        if revision == 45:  # With the markers' colours.
            data.add("84x" + "4xi20x" * len(markers), *range(1, len(markers) + 1))
        data.add("4shi100s", b"\x44\x33\x22\x11", 0, 100, b"notes")
        data.add("34xi5s", 5, b"title")
        return
    added = 8 * (revision >= 121) + 8 * (revision >= 128)
    data.add(f"3i{13 + added}x", 0, len(markers) + 1, len(markers))
    for frame, kind, words in markers:
        text = words.encode() + b"\0"
        data.add(f"I4xh4s{added}xh{len(text)}s", frame, -1, kind.encode(), len(text), text)
    data.add("i2x", 6)
    data.add(f"24x2i{26 if revision >= 108 else 20}x5s", 2, 3, b"title")


def write_acq(channels, revision=132, markers=(), compressed=False, order=None):
    """`channels` are (name, divider of 2000 Hz, samples), and `markers` (frame, type, text)."""
    modern = revision >= 61
    order = order or (">" if modern else "<")
    encoding = "utf-8" if modern else "latin-1"
    data = Fields(order, 14000).put(2, "2ih4xd", revision, 14000, len(channels), 0.5)
    data.put(972 if modern else 1936, "i", compressed)
    if revision >= 124:
        data.put(2398, "h", 1).add("i36x", 40)
    for name, divider, samples in channels:
        own = Fields(order, 262).put(0, "i2x40s", 262, name.encode(encoding))
        own.put(68, "20si2d", "µV".encode(encoding), len(samples), 0.25, -3)
        data.extend(own.put(152 if modern else 250, "h", divider))
    data.add("i4x" if modern else "h6x", 8)
    for _, _, samples in channels:
        data.add("2h", samples.itemsize, 2 if samples.itemsize == 2 else 1)
    if not compressed:
        data.extend(interleaved(channels, order))
    add_markers_and_journal(data, revision, markers)
    for _, _, samples in channels * compressed:
        stream = zlib.compress(samples.tobytes(), 1)
        data.add(f"44x4i3s{len(stream)}s", 2, 1, samples.nbytes, len(stream), b"abc", stream)
    Path("in.acq").write_bytes(data)
    return Path("in.acq")


def assert_read_as_by_bioread(path):
    require("zlib", path)
    expected, described = bioread.read(str(path)), info(path)
    assert column(described, "name") == [each.name for each in expected.channels]
    assert column(described, "unit") == [each.units for each in expected.channels]
    assert column(described, "rate") == [each.samples_per_second for each in expected.channels]
    assert_events(described, [(each.time_index, each.text) for each in expected.event_markers])
    for index, channel in enumerate(expected.channels):
        actual = values(path, pick=[index])[:, 0]
        filled = np.pad(channel.data, (0, len(actual) - channel.point_count), "edge")
        assert_values(actual, filled)
    return described


@pytest.mark.parametrize("name", ["nojournal-5.0.1.acq", "nojournal-5.0.1-c.acq"])
def test_the_public_recordings_of_mixed_rates(name):
    path = recording(f"biopac/{name}")
    described = assert_read_as_by_bioread(path)
    assert column(described, "type") == ["ecg", "resp", "misc"]
    assert warned(described, "holds its last value for up to 0.256 s")
    for channel in bioread.read(str(path)).channels:
        stream = f"{channel.samples_per_second:g}Hz"
        assert_values(values(path, "--stream", stream)[:, 0], channel.data)


def test_the_public_recording_of_two_segments():
    described = assert_read_as_by_bioread(recording("biopac/r42_test.acq"))
    assert segments(described).tolist() == [[0, 0], [3881, 3.881]] and not described["warnings"]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("revision", "order"), [(41, ">"), (45, "<"), (84, ">"), (121, "<"), (132, ">")]
)
def test_every_layout(revision, order, compressed):
    channels = [
        ("Pouls é", 4, noise(250)),
        ("ECG", 1, noise(1003, seed=1)),
        ("Rate", 2, noise(502, dtype=np.float64)),
    ]
    markers = [(0, "apnd", "Segment 1"), (100, "defl", "café"), (400, "apnd", "Segment 2")]
    described = assert_read_as_by_bioread(write_acq(channels, revision, markers, compressed, order))
    assert segments(described).tolist() == [[0, 0], [100, 0.2]]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_recording_of_several_blocks(compressed):
    fast, slow = noise(600_000, dtype=np.float64), noise(200_000)
    path = write_acq([("a", 3, slow), ("b", 1, fast)], compressed=compressed)
    require("zlib", path)
    assert_values(values(path, pick=[0])[:, 0], slow * 0.25 - 3)
    assert_values(values(path, pick=[1])[:, 0], fast)


def test_a_break_between_the_samples_of_a_slow_channel():
    channels = [("ECG", 1, noise(1000)), ("Digital input", 10, noise(100))]
    path = write_acq(channels, markers=[(405, "apnd", "again"), (500, "star", "")])
    described = info(path)
    assert list(segments(described)[:, 0]) == [0, 40, 41] and warned(described, "slow channel")
    assert column(described, "kind") == ["signal", "trigger"]
    assert_events(described, [(0.2025, "again"), (0.25, "star")])
    assert segments(info(path, "--stream", "2000Hz")).tolist() == [[0, 0], [405, 0.2025]]
    assert segments(info(path, "--stream", "200Hz")).tolist() == [[0, 0], [41, 0.205]]


def test_channels_of_other_lengths_are_read_apart():
    short, long = noise(100), noise(9000, seed=1)
    path = write_acq([("short", 1, short), ("long", 1, long)])
    refused(path, *job(), saying=["--stream", "2000Hz#2: 1 channel", "'long'", "9,000 frames"])
    assert_values(values(path, "--stream", "2000Hz#2")[:, 0], long * 0.25 - 3)


def test_files_that_are_cut_off_or_damaged():
    channels = [("a", 1, noise(1000)), ("b", 2, noise(500, seed=1))]
    path = write_acq(channels, markers=[(0, "apnd", "Segment 1")])
    whole = path.read_bytes()
    start = whole.index(interleaved(channels, ">"))
    path.write_bytes(whole[: start + 6 * 100 + 5])
    assert warned(info(path), "cut off", "100 of its 500 records")
    assert_values(values(path, pick=[0])[:, 0], channels[0][2][:200] * 0.25 - 3)
    path.write_bytes(whole[: start + 3000 + 50])
    assert warned(info(path), "cut off", "markers") and info(path)["records"] == 500
    for data, saying in [(whole[:5000], "ends at byte 5,000"), (b"text file", "not a Biopac file")]:
        path.write_bytes(data)
        refused(path, *job(), saying=saying)

    whole = write_acq(channels, compressed=True).read_bytes()
    require("zlib", path)
    path.write_bytes(whole[:-1])
    refused(path, *job(), saying=["cut off", "compressed samples"])
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    refused(path, *job(), "--pick", "a", saying="incorrect data check")


def test_limits():
    assert_past_limit(write_acq([("a", 1, noise(1))] * 1025), "limit of 1,024 channels")
    path = write_acq([("a", 1, noise(8))], compressed=True)
    require("zlib", path)
    whole = path.read_bytes()
    path.write_bytes(whole[:14128] + struct.pack(">i", 2**31 - 1) + whole[14132:])
    assert_past_limit(path, "cannot hold 2147483647 samples")
    path.write_bytes(whole[:14318] + struct.pack(">i", 1_000_002) + whole[14322:])
    assert_past_limit(path, "limit of 1,000,000 markers")
