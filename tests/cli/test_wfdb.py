"""WFDB in and out. The wfdb package writes and reads, and SciPy says what the results should be."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import wfdb
from recording_support import SMOOTH, TAPS, contents, write_wfdb
from scipy.io import loadmat, wavfile
from support import (
    as_json,
    assert_within,
    causal,
    corpus,
    filter_file,
    noise,
    refused,
    save_taps,
    warned,
)

pytestmark = pytest.mark.usefixtures("workspace")

HIGHEST = {"16": 32767, "212": 2047, "80": 127}


def write(samples, fmt="16", baseline=0):
    write_wfdb("in", samples, fmt, baseline)


def read(name):
    """The stored values, once the header's first values and checksums are found true."""
    record = wfdb.rdrecord(name, physical=False)
    assert record.init_value == list(record.d_signal[0])
    assert not ((record.d_signal.sum(axis=0) - record.checksum) % 65536).any()
    return record.d_signal


@pytest.mark.parametrize("fmt", HIGHEST)
def test_the_physical_signal_is_filtered(fmt):
    x = noise(1001, 3, scale=HIGHEST[fmt] / 8) + 20
    write(x, fmt, baseline=20)
    filter_file("in.dat", "out.hea", "--taps", save_taps(TAPS))
    assert_within(read("out"), causal(TAPS, x - 20) + 20, 0.51)
    filter_file("in.hea", "out.npy", "--taps", "taps.txt")
    assert_within(np.load("out.npy"), causal(TAPS, (x - 20) / 200), 1e-4)


def test_pairs_of_format_212_straddle_blocks():
    x = noise(1_500_001, 3, scale=300)
    write(x, "212")
    filter_file("in.hea", "out.hea", "--taps", save_taps([0, 1, 0]), "--phase", "zero")
    assert Path("out.dat").read_bytes() == Path("in.dat").read_bytes()


@pytest.mark.parametrize("fmt", HIGHEST)
def test_the_most_negative_value_is_missing(fmt, device):
    missing = -HIGHEST[fmt] - 1
    x = noise(500, 2, scale=20)
    x[100, 0] = missing
    write(x, fmt)
    summary = filter_file("in.hea", "out.hea", "--taps", save_taps(TAPS), "--device", device)
    expected = causal(TAPS, x)
    expected[100:121, 0] = missing
    assert_within(read("out"), expected, 0.51)
    assert warned(summary, "missing", "21")

    filter_file("in.hea", "out.npy", "--taps", "taps.txt", "--skip", 0)
    assert np.argwhere(np.isnan(np.load("out.npy"))).tolist() == [[100, 0]]
    filter_file("in.hea", "same.hea", "--taps", save_taps([1]))
    assert np.array_equal(read("same"), x)


def test_the_reference_leaves_missing_samples_out():
    x = noise(200, 5, scale=100) + 1024
    x[50, 1] = -2048
    write(x, "212", baseline=1024)
    filter_file("in.hea", "out.hea", "--taps", save_taps([1]), "--reference", "mean")
    values = np.where(x == -2048, np.nan, x)
    expected = values - np.nanmean(values, axis=1, keepdims=True) + 1024
    assert_within(read("out"), np.nan_to_num(expected, nan=-2048), 0.51)


@pytest.mark.parametrize("fmt", HIGHEST)
def test_a_large_result_is_neither_clipped_nor_missing(fmt):
    top = HIGHEST[fmt]
    x = np.array([[top], [-top], [-(top + 1) // 2], [5]])
    write(x, fmt)
    summary = filter_file("in.hea", "out.hea", "--taps", save_taps([2]))
    assert summary["clipped"] == 0 and np.ptp(read("out")) > 1.9 * top
    record = wfdb.rdrecord("out")
    assert_within(record.p_signal, x / 100, 0.51 / record.adc_gain[0])


@pytest.mark.parametrize("clock", [None, 360, 1000])
def test_annotations_follow_decimation(clock):
    write(noise(20_000, 1))
    times = np.array([0, 5, 7, 1500, 12_001, 19_999])
    notes = ["(N", "", "", "(AFIB", "", ""]
    wfdb.wrann("in", "qrs", times, list("+NV+NN"), chan=np.arange(6), aux_note=notes, fs=clock)
    filter_file("in.qrs", "out.hea", "--taps", save_taps(SMOOTH), "--decimate", 4)
    header, after = wfdb.rdheader("out"), wfdb.rdann("out", "qrs")
    assert (header.fs, header.sig_len, len(read("out"))) == (90, 5000, 5000)
    assert (after.symbol, after.aux_note) == (list("+NV+NN"), notes)
    assert list(after.chan) == list(range(6))
    if clock == 1000:
        assert (after.fs, list(after.sample)) == (1000, list(times))
    else:
        assert (after.fs, list(after.sample)) == (90, [0, 1, 2, 375, 3000, 4999])


def test_a_matlab_signal_file_still_loads_after_decimation():
    filter_file(corpus("wfdb/a103l.mat"), "out.mat", "--taps", save_taps(SMOOTH), "--decimate", 5)
    assert np.array_equal(loadmat("out.mat")["val"].T, read("out"))


def test_several_files_and_several_samples_per_frame():
    fast, slow, other = noise(4004, scale=99), noise(1001, seed=1), noise(1001, seed=2)
    np.column_stack([fast.reshape(-1, 4), slow]).tofile("in_a.DAT")
    other.tofile("in_b.dat")
    Path("in.HEA").write_text(
        "in 3 100/25(7)\r\nin_a.dat 16x4 10(0)/mV 16 0 0 0 0 fast\r\nin_a.dat 16\r\n"
        "../in_b.dat 16 10\r\n"
    )
    assert [each["rate"] for each in as_json("info", "in_b.dat")["channels"]] == [400, 100, 100]
    summary = filter_file("in_b.dat", "out.hea", "--taps", save_taps(TAPS), "--pick", "fast")
    assert summary["files"] == ["out.dat", "out_2.dat", "out.hea"]
    stored = np.fromfile("out.dat", np.int16).reshape(-1, 5)
    assert_within(stored[:, :4].ravel(), causal(TAPS, fast), 0.51)
    assert np.array_equal(stored[:, 4], slow)
    assert Path("out_2.dat").read_bytes() == other.tobytes()

    summary = filter_file("in.HEA", "less.hea", "--lowpass", 10, "--decimate", 2)
    assert warned(summary, "last 1 frames", "dropped")
    assert Path("less.hea").read_text().startswith("less 3 50/25(7)\n")
    assert Path("less.dat").stat().st_size == 500 * 5 * 2


def test_a_wrong_checksum_is_not_hidden():
    write(noise(100, 2))
    options = "--taps", save_taps([1]), "--force"
    assert filter_file("in.hea", "out.hea", *options)["warnings"] == []
    noise(100, 2, seed=1).tofile("in.dat")
    assert warned(filter_file("in.hea", "out.hea", *options), "checksum", "lead 1")


@pytest.mark.parametrize(
    ("header", "saying"),
    [
        ("in 1 360\nin.dat 25", "not a signal format"),
        ("in 1 360\nin.dat 16:-3", "not a signal format"),
        ("in/2 1 360 100\na 50\nb 50", "segment 'a.hea' is not in the same folder"),
        ("in/1 1 360 100\nin 100", "has segments"),
        ("in 1 360 999999999999999\nin.dat 16", "past the limit"),
        ("in 2000000000 360\nin.dat 16", "limits"),
        ("in 1 360\nin.dat 16+9999", "too short"),
        ("in 1 360\nin.dat 16x1000000", "too short"),
        ("in 2 360\nin.dat 16", "describes 1"),
        ("in 2 360\nin.dat 16\nin.dat 80", "other signals"),
        ("in 1 -5\nin.dat 16", "rate"),
    ],
)
def test_refusals(header, saying):
    noise(100).tofile("in.dat")
    Path("in.hea").write_text(header)
    refused("in.hea", "out.hea", "--taps", save_taps([1]), saying=saying)


def test_an_output_may_share_no_file_with_the_input():
    write(noise(100, 2))
    shutil.copy("in.hea", "other.hea")
    options = "--taps", save_taps([1]), "--force"
    refused("other.hea", "in.hea", *options, saying="same file")
    refused("in.hea", "a b.hea", *options, saying="letters, digits")
    before = set(contents("."))
    filter_file("other.hea", "out.hea", *options)
    assert set(contents(".")) - before == {"out.hea", "out.dat"}


def test_annotations_of_an_older_output_are_neither_adopted_nor_removed():
    write(noise(100, 1))
    for name in "in", "out":
        wfdb.wrann(name, "atr", np.array([5]), ["N"])
    wfdb.wrann("out", "mine", np.array([7]), ["N"])
    options = "--taps", save_taps([1]), "--force"
    refused("in.hea", "out.hea", *options, saying=["out.mine", "move it away"])
    Path("out.mine").unlink()
    filter_file("in.hea", "out.hea", *options)


def test_a_header_that_names_another_subject_is_refused():
    write(noise(100, 1))
    shutil.copy("in.hea", "s2.hea")
    noise(100, seed=1).tofile("s2.dat")
    for name in "s2.hea", "s2.dat":
        refused(name, "out.hea", "--taps", save_taps([1]), saying=["in.dat", "s2.dat"])


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_cut_off_record_gives_its_whole_frames(end):
    x = noise(100, 2)
    write(x)
    Path("in.hea").write_bytes(Path("in.hea").read_text().replace("\n", end).encode())
    Path("in.dat").write_bytes(x.tobytes()[:-7])
    summary = filter_file("in.hea", "out.hea", "--taps", save_taps([1]))
    assert warned(summary, "cut off", "98") and not warned(summary, "checksum")
    assert np.array_equal(read("out"), x[:98])


@pytest.mark.parametrize("extension", ["atr", "beats"])
@pytest.mark.parametrize("cut", [2, 3])
def test_annotations_without_an_end_go_along(extension, cut):
    write(noise(2000, 1))
    times = np.arange(100, 2000, 200)
    wfdb.wrann("in", extension, times, ["N"] * 10)
    path = Path(f"in.{extension}")
    path.write_bytes(path.read_bytes()[:-cut])
    Path("in.notes").write_text("Some words about the patient.\n")
    assert warned(filter_file("in.hea", "out.hea", "--decimate", 4), path.name, "cut off")
    assert list(wfdb.rdann("out", extension).sample) == list(times[: 12 - cut] // 4)
    assert not Path("out.notes").exists()


def test_annotations_in_another_format_are_copied_but_not_decimated():
    write(noise(2000, 1))
    Path("in.atr").write_bytes(b"\0N\0\0\0\5" * 10)
    filter_file("in.hea", "out.hea", "--lowpass", 40)
    assert Path("out.atr").read_bytes() == Path("in.atr").read_bytes()
    refused("in.hea", "less.hea", "--decimate", 2, saying=["in.atr", "follow the rate"])


def test_a_note_never_moves_to_the_start():
    write(noise(2000, 1))
    wfdb.wrann("in", "st", np.array([1, 2, 500]), list('"N"'), aux_note=["W", "", "3"])
    filter_file("in.hea", "out.hea", "--decimate", 5)
    after = wfdb.rdann("out", "st")
    assert (list(after.sample), after.aux_note) == ([1, 1, 100], ["W", "", "3"])


def test_a_signal_file_that_is_a_wav_file_stays_one():
    wavfile.write("in.wav", 2000, noise(4000))
    Path("in.hea").write_text("in 1 2000 4000\nin.wav 16+44 1 16 0 0 0 0 PCG\n")
    filter_file("in.hea", "out.hea", "--decimate", 4)
    rate, y = wavfile.read("out.wav")
    assert rate == 500 and np.array_equal(y, read("out")[:, 0])
    Path("in.hea").write_text("in 1 2000 4000\nin.wav 16+40\n")
    refused("in.hea", "no.hea", "--decimate", 4, saying="40 bytes before its samples")
