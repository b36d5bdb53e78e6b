"""Intan RHD, in one file and in folders."""

import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from neo.rawio import IntanRawIO
from recorder_support import (
    assert_past_limit,
    assert_values,
    column,
    info,
    job,
    neo_values,
    recording,
    segments,
    values,
)
from support import as_json, assert_within, causal, filter_file, refused, save_taps, warned

pytestmark = pytest.mark.usefixtures("workspace")

# By the header's number for each type of signal.
NAMES = {
    0: ["A-000", "A-001", "A-002"],
    1: ["A-AUX1", "A-AUX2"],
    2: ["A-VDD1"],
    3: ["ANALOG-IN-01"],
    4: ["DIGITAL-IN-02", "DIGITAL-IN-05"],
    5: ["DIGITAL-OUT-01"],
}
FILES = ["amplifier", "auxiliary", "supply", "analogin", "digitalin", "digitalout"]
PREFIXES = ["amp", "aux", "vdd", "board", "board", "board"]


def text(value):
    return struct.pack("<I", 2 * len(value)) + value.encode("utf-16-le")


def line_of(name):
    return int(name[-2:]) if name.startswith("DIGITAL") else 0


def header(version=(3, 0), names=NAMES, mode=13, sensors=0, custom=None):
    data = struct.pack("<Ihhf", 0xC6912702, *version, 20000) + bytes(36)
    data += text("a note") + b"\xff" * 4 + text("")
    data += struct.pack("<h", sensors) * (version >= (1, 1))
    data += struct.pack("<h", mode) * (version >= (1, 3)) + text("n/a") * (version >= (2, 0))
    # A group that is off lists no channels, and neither kind of channel that is off has samples.
    data += struct.pack("<h", len(names) + 1) + text("B") * 2 + struct.pack("<3h", 0, 32, 32)
    for signal, group in reversed(names.items()):
        data += text("Port") * 2 + struct.pack("<3h", 1, len(group) + 1, 0)
        for name in "off", *group:
            data += text(name) + text((custom or {}).get(name, name))
            data += struct.pack("<4h", line_of(name), 0, signal, name != "off") + bytes(20)
    return data


def words(frames, block=128, names=NAMES):
    """Unsigned, as frames x words for each type of signal at its own rate."""
    random = np.random.default_rng(1)
    dividers = {1: 4, 2: block}
    return {
        signal: random.integers(
            0, 65536, (frames // dividers.get(signal, 1), len(group) if signal < 4 else 1), "uint16"
        )
        for signal, group in names.items()
    }


def write_rhd(stored, stamps=None, block=128, temperatures=None, **options):
    blocks = len(stored[0]) // block
    stamps = np.arange(len(stored[0])) if stamps is None else stamps
    rows = [stored[signal] for signal in sorted(stored)]
    rows[3:3] = [] if temperatures is None else [temperatures.view("uint16")]
    rows = [
        row.reshape(blocks, -1, row.shape[1]).swapaxes(1, 2).reshape(blocks, -1) for row in rows
    ]
    body = np.hstack([stamps.astype("int32").view("uint16").reshape(blocks, -1), *rows])
    Path("in.rhd").write_bytes(header(**options) + body.tobytes())
    return "in.rhd"


def write_folder(stored, each_channel, names=NAMES, folder=Path("rec")):
    folder.mkdir()
    frames = len(stored[0])
    (folder / "info.rhd").write_bytes(header(names=names))
    np.arange(-50, frames - 50, dtype="int32").tofile(folder / "time.dat")
    for signal, row in stored.items():
        full = np.repeat(row ^ np.uint16(0x8000 * (signal == 0)), frames // len(row), axis=0)
        if not each_channel:
            full.tofile(folder / f"{FILES[signal]}.dat")
        for i, name in enumerate(names[signal] * each_channel):
            own = full[:, i] if signal < 4 else full[:, 0] >> line_of(name) & 1
            own.tofile(folder / f"{PREFIXES[signal]}-{name}.dat")
    return folder


def neo(path):
    reader = IntanRawIO(path)
    reader.parse_header()
    return reader


def assert_read_as(path, reader):
    expected = reader.header["signal_channels"]
    described = info(path)
    assert column(described, "name") == list(expected["name"])
    assert column(described, "rate") == pytest.approx(
        expected["sampling_rate"], rel=1e-7
    )  # float32.
    assert column(described, "unit") == [unit.replace("a.u.", "") for unit in expected["units"]]
    assert len(described["segments"]) == 1 and not described["warnings"]
    for index, stream in enumerate(reader.header["signal_streams"]["id"]):
        pick = np.flatnonzero(expected["stream_id"] == stream)
        assert_values(values(path, pick=pick), neo_values(reader, index))


def test_the_public_recording():
    path = recording("intan/example.rhd")
    assert_read_as(path, neo(path))


@pytest.mark.parametrize(
    ("version", "mode", "block"), [((1, 0), 0, 60), ((1, 5), 1, 60), ((3, 3), 13, 128)]
)
def test_one_file(version, mode, block):
    path = write_rhd(words(5 * block, block), block=block, version=version, mode=mode)
    assert_read_as(path, neo(path))


@pytest.mark.parametrize("each_channel", [False, True])
def test_a_folder_holds_what_one_file_does(each_channel):
    # Neo takes a folder's repeated samples for new ones, so only its amplifiers are right.
    stored = words(640)
    folder = write_folder(stored, each_channel)
    assert_read_as(folder, neo(write_rhd(stored)))
    assert_values(values(folder / "info.rhd", pick=range(3)), neo_values(neo(folder / "info.rhd")))


@pytest.mark.parametrize("layout", ["one file", "by type", "by channel"])
def test_a_recording_of_several_blocks(layout):
    names = {0: [f"A-{i:03}" for i in range(20)]}
    stored = words(128 * 1001, names=names)
    one_file = layout == "one file"
    path = (
        write_rhd(stored, names=names)
        if one_file
        else write_folder(stored, layout == "by channel", names)
    )
    assert_values(values(path), (stored[0] - 32768.0) * 0.195)


def test_types_and_streams():
    path = write_rhd(words(256), custom={"A-001": "EMG µ", "ANALOG-IN-01": "sync"})
    described = info(path)
    assert column(described, "name")[1] == "EMG µ"
    assert column(described, "type")[:6] == ["ephys", "emg", "ephys", "misc", "misc", "level"]
    assert column(described, "kind")[6:] == ["trigger"] * 4
    assert described["streams"] == FILES
    refused(
        path,
        "out.npy",
        "--lowpass",
        50,
        saying=["needs one rate", "--stream: amplifier, auxiliary"],
    )
    assert column(info(path, "--stream", "amplifier"), "name")[3:] == NAMES[4] + NAMES[5]
    assert_values(values(path, "--stream", "Auxiliary"), words(256)[1] * 37.4e-6)
    refused(
        path, *job(), "--stream", "x", saying=["no stream 'x'", "auxiliary: 2 channels at 5000"]
    )


def test_temperatures_are_signed_hundredths():
    temperatures = np.int16([[3712, -150], [3713, -151]])
    stored = words(120, 60)
    path = write_rhd(stored, block=60, temperatures=temperatures, version=(1, 3), sensors=2)
    assert_values(values(path, pick=[6, 7]), temperatures / 100)
    assert_values(values(path, pick=[8]), (stored[3] - 32768.0) * 312.5e-6)


def test_auxiliary_inputs_in_the_amplifiers_file():
    stored = words(256)
    folder = write_folder(stored, each_channel=False)
    (folder / "auxiliary.dat").unlink()
    assert warned(info(folder), "2 of its channels have no file", "A-AUX1")
    both = np.hstack([stored[0], np.repeat(stored[1], 4, axis=0)]) ^ np.uint16(0x8000)
    both.tofile(folder / "amplifier.dat")
    assert_read_as(folder, neo(write_rhd(stored)))
    both[:-1].tofile(folder / "amplifier.dat")
    refused(folder, *job(), saying=["amplifier.dat", "cut off"])


def test_jumps_of_the_time_stamps_are_breaks():
    stored = words(128 * 600)
    stamps = np.arange(128 * 600) + 2**31 - 1000  # The count wraps around, which is no break.
    stamps[256:] += 2000
    stamps[70001:] += 1
    path = write_rhd(stored, stamps)
    exact = [(0, 0), (256, 2256 / 20000), (70001, 72002 / 20000)]
    assert_values(segments(info(path, "--stream", "amplifier")), np.array(exact))
    taps = ["--taps", save_taps([0.5, 0.3, 0.2]), "--phase", "causal", "--precision", "float64"]
    filter_file(path, "out.npy", "--stream", "amplifier", *taps)
    parts = np.split((stored[0] - 32768.0) * 0.195, [256, 70001])
    assert_within(np.load("out.npy"), np.vstack([causal([0.5, 0.3, 0.2], x) for x in parts]), 1e-8)

    described = info(path)
    assert list(segments(described)[:, 0]) == [0, 2, 546, 547]
    assert segments(described)[3, 1] == pytest.approx((547 * 128 + 2001) / 20000)
    assert warned(described, "1 of its breaks", "slow channel")


def test_files_that_are_cut_off():
    stored = words(384)
    expected = (stored[0][:256] - 32768.0) * 0.195
    path = Path(write_rhd(stored))
    path.write_bytes(path.read_bytes()[:-1])
    assert warned(info(path), "cut off within a data block")
    assert_values(values(path, pick=range(3)), expected)
    for size, saying in (
        (200, "ends at byte 200"),
        (len(header()), "no time.dat"),
        (3, "not an Intan"),
    ):
        Path("part.rhd").write_bytes(path.read_bytes()[:size])
        refused("part.rhd", *job(), saying=saying)

    short = write_folder(stored, each_channel=True) / "amp-A-001.dat"
    short.write_bytes(short.read_bytes()[:601])
    assert warned(info("rec"), "amp-A-001.dat", "300 of 384 frames")
    assert_values(values("rec", pick=range(3)), expected)


def test_more_files_than_can_be_open_at_once():
    names = {0: [f"A-{i:03}" for i in range(100)]}
    stored = words(128, names=names)
    write_folder(stored, True, names)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    as_json("filter", "--out-dir", "out", "rec/info.rhd", *job()[1:], preexec_fn=limit)
    assert_within(np.load("out/rec.npy"), (stored[0] - 32768.0) * 0.195, 1e-3)


def test_amplifier_dat_is_still_raw_samples_if_it_is_described_so():
    stored = words(128)
    path = write_folder(stored, each_channel=False) / "amplifier.dat"
    assert_values(values(path, "--channels", 3, "--dtype", "int16"), stored[0] - 32768.0)


def test_its_own_format_is_not_written():
    path = write_rhd(words(128))
    refused(
        path,
        "out.rhd",
        *job()[1:],
        "--stream",
        "amplifier",
        saying=[".edf, .bdf,", ".npy or .csv"],
    )
    refused(path, "-", *job()[1:], "--stream", "amplifier", saying="name a file")


def test_limits():
    Path("many.rhd").write_bytes(header(names={0: ["A"] * 8192}))
    assert_past_limit("many.rhd", "limit of 8,192 channels")
    Path("long.rhd").write_bytes(header(names={0: ["A" * 257]}))
    assert_past_limit("long.rhd", "limit of 256 letters")
    names = {0: ["A-000"]}
    path = write_rhd(words(2**20, names=names), np.zeros(2**20), names=names)
    assert_past_limit(path, "limit of 1,000,000 breaks")
