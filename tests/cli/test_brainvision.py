"""BrainVision in and out. MNE reads the results, and SciPy says what they should be."""

from pathlib import Path

import mne
import numpy as np
import pytest
from recording_support import SMOOTH, TAPS, contents, write_brainvision
from support import (
    as_json,
    assert_within,
    causal,
    corpus,
    filter_file,
    noise,
    refused,
    relative_error,
    run,
    save_taps,
    treated,
    warned,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")


def read(path):
    raw = mne.io.read_raw_brainvision(path, verbose="error")
    return raw, raw.get_data().T / 0.5e-6


def markers(path):
    lines = Path(path).read_text("latin-1").splitlines()
    return [line.split("=")[1] for line in lines if line.startswith("Mk")]


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_either_orientation_and_every_type(orientation, dtype):
    x = noise(3001, 3, dtype=dtype)
    write_brainvision("in", x, DataOrientation=orientation, DataPoints=3001)
    filter_file("in.vhdr", "out.vhdr", "--taps", save_taps(TAPS), "--decimate", 2)
    raw, y = read("out.vhdr")
    assert raw.info["sfreq"] == 500
    assert "DataPoints=1501" in Path("out.vhdr").read_text()
    assert_within(y, causal(TAPS, x)[::2], 0.01 if dtype == np.float32 else 0.51)


def test_latin1_stays_latin1():
    write_brainvision("in", noise(99, 2), ["Comment,ä,5,1,0"], ["Fü", "a\\1b"], "latin-1")
    summary = filter_file("in.vhdr", "größe.vhdr", "--taps", save_taps([1]))
    assert treated(summary, "filtered") == ["Fü", "a,b"]
    for extension in ".vhdr", ".vmrk":
        expected = Path("in" + extension).read_text("latin-1").replace("=in.", "=größe.")
        assert Path("größe" + extension).read_text("latin-1").startswith(expected)
    refused("in.vhdr", "脑.vhdr", "--taps", "taps.txt", saying="WINDOWS-1252")


@pytest.mark.parametrize("name", ["new.VHDR", "new.EEG", "new.VMRK"])
def test_any_of_the_renamed_files_names_the_recording(name):
    x = noise(99, 2)
    write_brainvision("old", x, ["Stimulus,S  1,7,1,0"])
    for path in list(Path().iterdir()):
        path.rename("new" + path.suffix.upper())
    summary = filter_file(name, "out" + Path(name).suffix.lower(), "--taps", save_taps([1]))
    assert warned(summary, "old.eeg", "missing")
    raw, y = read("out.vhdr")
    assert_within(y, x, 1e-6)
    assert list(raw.annotations.description) == ["Stimulus/S  1"]


def test_samples_find_a_header_of_another_name():
    write_brainvision("in", noise(99, 2)).rename("header.vhdr")
    assert as_json("info", "in.eeg")["format"] == "BrainVision"


def test_segments_are_filtered_apart_and_markers_follow_decimation():
    x = noise(1003, 2)
    x[502:] += 5000
    before = [
        "New Segment,,1,1,0,20240229235959000000",
        "Stimulus,S  1,102,1,0",
        "Bad Interval,,201,40,2",
        "Response,R  1,502,0,0",
        "New Segment,,503,1,0,20240301000009500000",
        "Stimulus,S\\12,514,1,0",
    ]
    write_brainvision("in", x, before)
    taps = save_taps(SMOOTH)
    summary = filter_file("in.vhdr", "out.vhdr", "--taps", taps, "--phase", "zero", "--decimate", 4)
    assert summary["segments"] == 2
    expected = np.vstack([zero_phase(SMOOTH, part)[::4] for part in (x[:502], x[502:])])
    assert_within(read("out.vhdr")[1], expected, 0.51)
    assert markers("out.vmrk") == [
        "New Segment,,1,1,0,20240229235959000000",
        "Stimulus,S  1,26,1,0",
        "Bad Interval,,51,10,2",
        "Response,R  1,126,0,0",
        "New Segment,,127,1,0,20240301000009500000",
        "Stimulus,S\\12,130,1,0",
    ]
    assert [each["onset"] for each in as_json("info", "in.vhdr")["segments"]] == [0, 10.5]


def test_time_does_not_run_back_between_overlapping_epochs():
    dates = ["New Segment,,1,1,0,20240101000000000000", "New Segment,,501,1,0,20240101000000200000"]
    source = write_brainvision("in", noise(1000, 1), dates)
    assert [each["onset"] for each in as_json("info", source)["segments"]] == [0, 0.5]


@pytest.mark.parametrize("end", [b"\r", b"\n"])
def test_any_line_end_is_read_and_kept(end):
    write_brainvision("in", noise(3000, 2), ["New Segment,,1501,1,0", "Stimulus,S  1,2001,1,0"])
    for path in Path("in.vhdr"), Path("in.vmrk"):
        path.write_bytes(path.read_bytes().replace(b"\r\n", end))
    assert filter_file("in.vhdr", "out.vhdr", "--decimate", 2)["segments"] == 2
    assert markers("out.vmrk") == ["New Segment,,751,1,0", "Stimulus,S  1,1001,1,0"]
    assert set(Path("out.vhdr").read_bytes()) & set(b"\r\n") == set(end)


def test_a_file_shorter_than_its_header_says_gives_its_frames():
    x = noise(99, 2)
    write_brainvision("in", x, DataPoints=200)
    assert warned(filter_file("in.vhdr", "out.vhdr", "--taps", save_taps([1])), "99", "200")
    assert "DataPoints=99" in Path("out.vhdr").read_text()
    assert_within(read("out.vhdr")[1], x, 1e-6)


@pytest.mark.parametrize("extension", [".eeg", ".vmrk"])
def test_a_link_to_another_subject_is_refused(extension):
    write_brainvision("s1", noise(99, 2))
    key = {".eeg": "DataFile", ".vmrk": "MarkerFile"}[extension]
    write_brainvision("s2", noise(99, 2, seed=1), **{key: "s1" + extension})
    saying = ["s1" + extension, "s2" + extension, key]
    refused("s2.vhdr", "out.vhdr", "--taps", save_taps([1]), saying=saying)


def test_markers_of_an_older_output_do_not_stay():
    write_brainvision("in", noise(99, 2), MarkerFile="")
    write_brainvision("out", noise(99, 2), ["Stimulus,S  1,7,1,0"])
    filter_file("in.vhdr", "out.vhdr", "--taps", save_taps([1]), "--force")
    assert not Path("out.vmrk").exists()


@pytest.mark.parametrize(
    ("stored", "wanted"), [("int16", "float32"), ("int16", "int32"), ("float32", "int16")]
)
@pytest.mark.parametrize("stated", [True, False])
def test_another_sample_type(stored, wanted, stated):
    x = noise(2000, 2, scale=1000 if stored == "int16" else 1e-5, dtype=stored)
    x[:, 1] = np.arange(2000) // 500
    header = write_brainvision("in", x, names=["Cz", "Trigger"])
    if not stated:
        section = b"[Binary Infos]\r\nBinaryFormat=INT_16\r\n"
        header.write_bytes(header.read_bytes().replace(section, b""))
    filter_file("in.vhdr", "out.vhdr", "--taps", save_taps(TAPS), "--out-dtype", wanted)
    assert np.array_equal(np.fromfile("out.eeg", wanted)[1::2], x[:, 1])
    error = relative_error(read("out.vhdr")[1][:, 0], causal(TAPS, x[:, 0]))
    assert error < (1e-6 if wanted == "float32" else 1e-3)
    options = "--taps", "taps.txt", "--out-dtype", "float64"
    refused("in.vhdr", "no.vhdr", *options, saying="cannot hold float64")


@pytest.mark.parametrize(
    ("name", "first"),
    [("test", (0, 250)), ("test_old_layout_latin1_software_filter", (1 / (1.8 * np.pi), 50))],
)
def test_mne_reads_the_true_band_run_after_run(name, first):
    source = corpus(f"brainvision/{name}.vhdr")
    runs = [
        ("--lowpass 100", first[0], min(100, first[1])),
        ("--band 1 20 --decimate 2", 1, 20),
        ("--band 0.5 30 --notch 10", 1, 20),
    ]
    for step, (options, *band) in enumerate(runs):
        filter_file(source, f"{step}.vhdr", *options.split())
        source = Path(f"{step}.vhdr")
        info = read(source)[0].info
        assert [info["highpass"], info["lowpass"]] == pytest.approx(band)
    text = source.read_text("latin-1")
    assert text.count("S o f t w a r e") == 1 and "Impedance" in text
    assert f"Sampling Rate [Hz]: {info['sfreq']:g}\n" in text


def test_triggers_are_copied_and_the_filter_is_noted():
    x = noise(2000, 3)
    write_brainvision("in", x, names=["Cz", "TRIGGER", "Pz"])
    summary = filter_file("in.vhdr", "out.vhdr", "--lowpass", 40)
    assert treated(summary, "copied") == ["TRIGGER"]
    assert np.array_equal(np.fromfile("out.eeg", np.int16)[1::3], x[:, 1])
    assert summary["description"] in Path("out.vhdr").read_text().split("[Comment]")[1]


def test_a_missing_marker_file_and_a_broken_last_frame_are_reported():
    x = noise(99, 3)
    write_brainvision("in", x)
    Path("in.vmrk").unlink()
    Path("in.eeg").write_bytes(x.tobytes()[:-2])
    summary = filter_file("in.vhdr", "out.vhdr", "--taps", save_taps([1]))
    assert warned(summary, "in.vmrk", "missing")
    assert warned(summary, "4 bytes", "dropped")
    assert_within(read("out.vhdr")[1], x[:-1], 1e-6)


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"DataFormat": "TEXT"}, "BINARY, ASCII"),
        ({"DataType": "FREQUENCYDOMAIN"}, "FREQUENCYDOMAIN"),
        ({"BinaryFormat": "UINT_16"}, "UINT_16"),
        ({"NumberOfChannels": 2_000_000_000}, "limits"),
        ({"NumberOfChannels": 3}, "Ch3 is missing"),
        ({"NumberOfChannels": 1}, "more are listed"),
        ({"DataPoints": 10**15}, "past the limit"),
        ({"DataPoints": 200, "DataOrientation": "VECTORIZED"}, "cut off"),
        ({"DataPoints": 50, "DataOrientation": "VECTORIZED"}, "DataPoints"),
        ({"SamplingInterval": 0}, "SamplingInterval"),
    ],
)
def test_refusals(changes, saying):
    write_brainvision("in", noise(99, 2), **changes)
    refused("in.vhdr", "out.vhdr", "--taps", save_taps([1]), saying=saying)


def test_an_output_may_share_no_file_with_the_input():
    write_brainvision("in", noise(99, 2)).rename("other.vhdr")
    options = "--taps", save_taps([1])
    refused("other.vhdr", "in.vhdr", *options, "--force", saying="same file")
    Path("out.vmrk").symlink_to("in.vmrk")
    refused("other.vhdr", "out.vhdr", *options, "--force", saying="same file")
    Path("old.vmrk").write_text("markers")
    refused("other.vhdr", "old.vhdr", *options, saying="already exists")


def test_links_with_folders_lead_nowhere_else():
    for folder in "a", "b":
        Path(folder).mkdir()
    write_brainvision("a/in", noise(99, 2), DataFile="..\\in.eeg", MarkerFile="../$b.vmrk")
    options = "--taps", save_taps([1])
    before = set(contents("."))
    filter_file("a/in.vhdr", "b/out.vhdr", *options)
    assert set(contents(".")) - before == {"b/out.vhdr", "b/out.vmrk", "b/out.eeg"}


@pytest.mark.parametrize(("orientation", "point"), [("MULTIPLEXED", "."), ("VECTORIZED", ",")])
def test_samples_as_text(orientation, point):
    x = noise(700, 2) / 4
    header = write_brainvision("in", noise(1, 2), DataFormat="ASCII", DataOrientation=orientation)
    by_frame = orientation == "MULTIPLEXED"
    skips = f"SkipLines={int(by_frame)}\nSkipColumns={int(not by_frame)}"
    with header.open("a") as file:
        file.write(f"[ASCII Infos]\nDecimalSymbol={point}\n{skips}\n")
    rows = [["E0", "E1"], *x] if by_frame else [["E0", *x[:, 0]], ["E1", *x[:, 1]]]
    text = "".join("  ".join(map(str, row)) + " \r\n" for row in rows).replace(".", point)
    Path("in.eeg").write_bytes(text.encode())

    as_json("convert", header, "out.vhdr")
    assert_within(mne.io.read_raw("out.vhdr", verbose="error").get_data().T * 2e6, x, 1e-9)
    filter_file(header, "out.npy", "--taps", save_taps([1]), "--start", 0.3)
    assert np.array_equal(np.load("out.npy"), x[300:] / 2)

    Path("in.eeg").write_bytes(text.encode()[: text.rindex("  ")])
    result = run("info", header)
    assert b"cut off" in result.stdout + result.stderr and (result.returncode == 0) == by_frame


def test_ahdr_has_a_sample_of_no_channel_in_each_frame():
    header = write_brainvision("in", noise(500, 3), ["Stimulus,S  1,9,1,0"], ["Fz", "Cz"])
    Path("in.ahdr").write_bytes(header.read_bytes().replace(b".vmrk", b".amrk"))
    Path("in.vmrk").rename("in.amrk")
    header.unlink()
    as_json("convert", "in.eeg", "out.vhdr")
    old, new = (
        mne.io.read_raw_brainvision(each, verbose="error") for each in ("in.ahdr", "out.vhdr")
    )
    assert np.array_equal(new.get_data(), old.get_data()) and new.annotations == old.annotations
