"""Open Ephys folders in and out. Neo reads the results, and SciPy says what they should be."""

import json
import resource
from pathlib import Path

import numpy as np
import pytest
from neo.rawio import OpenEphysBinaryRawIO
from recording_support import SMOOTH, TAPS, contents, save_ephys_times, write_open_ephys
from support import (
    as_json,
    assert_within,
    causal,
    filter_file,
    noise,
    refused,
    save_taps,
    treated,
    warned,
)

pytestmark = pytest.mark.usefixtures("workspace")

STREAM = "continuous/Board-100.A"
TTL = "events/Board-100.A/TTL"
X = noise(3001, 4)
X[:, 3] = np.arange(len(X)) // 500 % 2


def stored(root):
    return np.fromfile(f"{root}/{STREAM}/continuous.dat", np.int16).reshape(-1, 4)


def header(root):
    return json.loads(Path(root, "structure.oebin").read_text())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("", ""),
        ("/", "/"),
        ("/structure.oebin", "/structure.oebin"),
        (f"/{STREAM}/continuous.dat", f"/{STREAM}/continuous.dat"),
        (f"/{STREAM}", ""),
        (f"/{STREAM}/sample_numbers.npy", ""),
        (f"/{TTL}/timestamps.npy", ""),
        ("/sync_messages.txt", ""),
    ],
)
def test_any_file_names_the_recording_and_all_go_along(source, target):
    write_open_ephys("in", {"A": (30000, X)}, events=[5, 90])
    summary = filter_file("in" + source, "out" + target, "--taps", save_taps([1]))
    assert (summary["warnings"], treated(summary, "copied")) == ([], ["CH_SYNC"])
    after = header("out")
    assert after["continuous"][0].pop("firth_filter") == "firth: " + summary["description"]
    assert after == header("in")
    assert contents("out") | {"structure.oebin": b""} == contents("in") | {"structure.oebin": b""}


def test_decimation_rewrites_rate_sample_numbers_and_timestamps():
    write_open_ephys("in", {"A": (30000, X)}, first=1006, events=[14, 996])
    out = "out/Record Node 101/experiment1/recording1"
    filter_file("in", out, "--taps", save_taps(SMOOTH), "--decimate", 10)
    reader = OpenEphysBinaryRawIO("out")
    reader.parse_header()
    assert reader.get_signal_sampling_rate(0) == 3000
    assert reader.get_signal_t_start(0, 0, 0) == pytest.approx(1006 / 30000, abs=0.5 / 3000)
    y = reader.get_analogsignal_chunk(stream_index=0)
    assert_within(y, causal(SMOOTH, X[:, :3])[::10], 0.51)
    assert np.array_equal(stored(out)[:, 3], X[::10, 3])

    assert np.array_equal(np.load(f"{out}/{STREAM}/sample_numbers.npy"), 101 + np.arange(301))
    seconds = np.load(f"in/{STREAM}/timestamps.npy")
    assert np.array_equal(np.load(f"{out}/{STREAM}/timestamps.npy"), seconds[::10])
    assert list(np.load(f"{out}/{TTL}/sample_numbers.npy")) == [102, 201]
    assert list(np.load(f"{out}/{TTL}/timestamps.npy")) == [1020 / 30000, 2002 / 30000]
    assert header(out)["events"][0]["sample_rate"] == 3000
    assert Path(out, "sync_messages.txt").read_bytes().endswith(b"A @ 3000 Hz: 101\r\n")


def test_the_layout_before_version_0_6_and_no_events():
    write_open_ephys("in", {"A": (30000, X)}, first=600, old=True)
    filter_file("in", "out", "--taps", save_taps(SMOOTH), "--decimate", 3)
    assert np.array_equal(np.load(f"out/{STREAM}/timestamps.npy"), 200 + np.arange(1001))
    assert len(np.load(f"out/{STREAM}/synchronized_timestamps.npy")) == 1001
    assert len(np.load(f"out/{TTL}/timestamps.npy")) == 0
    assert "start time: 200@10000Hz" in Path("out/sync_messages.txt").read_text()


def test_of_several_streams_one_is_filtered_and_the_others_are_copied():
    long = np.tile(X, (400, 1))
    write_open_ephys("in", {"B": (2500, long[::3]), "A": (30000, long)}, events=[10, 20])
    Path("in/notes.md").write_text("rat 7")
    Path("in/events/Unlisted").mkdir()
    options = "out", "--taps", save_taps(SMOOTH), "--decimate", 2
    refused("in", *options, saying=["100.A/continuous.dat", "100.B/continuous.dat"])
    summary = filter_file(f"in/{STREAM}/continuous.dat", *options)
    assert warned(summary, "Board-100.B", "copied unfiltered")
    assert warned(summary, "notes.md", "not copied")
    assert warned(summary, "events/Unlisted", "not copied")
    for folder in "continuous/Board-100.B", "events/Board-100.B":
        assert contents(f"out/{folder}") == contents(f"in/{folder}")
    for kind in "continuous", "events":
        assert [each["sample_rate"] for each in header("out")[kind]] == [2500, 15000]
    assert_within(stored("out")[:, :3], causal(SMOOTH, long[:, :3])[::2], 0.51)
    assert np.array_equal(np.load(f"out/{STREAM}/sample_numbers.npy"), 501 + np.arange(600_200))


def test_samples_alone_and_tables():
    write_open_ephys("in", {"A": (30000, X)})
    assert warned(filter_file("in", "out.dat", "--taps", save_taps([1])), "samples alone")
    assert Path("out.dat").read_bytes() == X.tobytes()
    filter_file("in", "out.npy", "--taps", save_taps(TAPS))
    assert_within(np.load("out.npy"), 0.195 * causal(TAPS, X[:, :3]), 1e-3)


def test_gaps_are_filtered_apart_even_in_a_crashed_recording():
    write_open_ephys("in", {"A": (30000, X)})
    cuts = [1003, 2500]
    numbers = np.arange(3001) + np.repeat([0, 97, 3000], np.diff([0, *cuts, 3001]))
    save_ephys_times(Path("in", STREAM), numbers, 30000)
    path = Path(f"in/{STREAM}/sample_numbers.npy")
    path.write_bytes(path.read_bytes().replace(b"(3001,)", b"(0,)   "))
    segments = [(each["first_record"], each["onset"]) for each in as_json("info", "in")["segments"]]
    assert segments == [(first, numbers[first] / 30000) for first in [0, *cuts]]

    filter_file("in", "out", "--taps", save_taps(SMOOTH), "--decimate", 10)
    expected = [causal(SMOOTH, each)[::10] for each in np.split(X[:, :3], cuts)]
    assert_within(stored("out")[:, :3], np.vstack(expected), 0.51)
    kept = np.hstack([each[::10] for each in np.split(numbers, cuts)])
    assert np.array_equal(np.load(f"out/{STREAM}/sample_numbers.npy"), kept // 10)
    assert np.array_equal(np.load(f"out/{STREAM}/timestamps.npy"), kept / 30000)


def test_damaged_sample_numbers_do_not_cut_the_recording_up():
    write_open_ephys("in", {"A": (30000, X)})
    np.save(f"in/{STREAM}/sample_numbers.npy", np.zeros(len(X), np.int64))
    summary = filter_file("in", "out", "--taps", save_taps(SMOOTH))
    assert summary["segments"] == 1 and warned(summary, "jump too often")


def test_a_pulse_survives_decimation_into_another_type():
    x = X.copy()
    x[:, 3] = 64 * np.isin(np.arange(len(x)), [13, 2995])
    write_open_ephys("in", {"A": (30000, x[:-2])})
    filter_file("in", "out.dat", "--decimate", 10, "--out-dtype", "float32")
    sync = np.fromfile("out.dat", np.float32).reshape(-1, 4)[:, 3]
    assert np.array_equal(sync, 64 * np.isin(np.arange(300), [1, 299]))


def test_a_folder_with_a_point_in_its_name():
    write_open_ephys("in", {"A": (30000, X)})
    job = "--taps", save_taps([1])
    refused("in", "2024.05.17", *job, saying="/ for a folder")
    filter_file("in", "2024.05.17/", *job)
    filter_file("in", "2024.05.17", *job, "--force")
    assert np.array_equal(stored("2024.05.17"), X)


def test_many_sessions_keep_their_folders_and_are_done_once():
    inner = "Record Node 101/experiment1/recording1"
    write_open_ephys(f"raw/monday/{inner}", {"A": (30000, X)})
    write_open_ephys(f"raw/friday/{inner}", {"A": (30000, -X), "B": (2500, X)})
    inputs = f"raw/monday/{inner}", f"raw/friday/{inner}/{STREAM}/continuous.dat"
    job = *inputs, "--out-dir", "out", "--taps", save_taps(SMOOTH), "--skip-existing"
    assert filter_file(*job)["done"] == 2
    for day, x in ("monday", X), ("friday", -X):
        assert contents(f"out/{day}").keys() == contents(f"raw/{day}").keys()
        assert_within(stored(f"out/{day}/{inner}")[:, :3], causal(SMOOTH, x[:, :3]), 0.51)
    assert filter_file(*job)["skipped"] == 2
    Path(f"out/friday/{inner}/structure.oebin").unlink()
    assert [each["outcome"] for each in filter_file(*job, "--force")["results"]] == [
        "skipped",
        "done",
    ]


def test_a_session_lists_its_recordings():
    write_open_ephys("day/Record Node 101/experiment1/recording2", {"A": (30000, X)})
    refused("day", "out", "--taps", save_taps([1]), saying="experiment1/recording2")


@pytest.mark.parametrize(
    ("kind", "key", "value", "saying"),
    [
        ("continuous", "folder_name", "../../elsewhere/", "inside the recording"),
        ("events", "folder_name", "a\\..\\..\\..\\elsewhere", "inside the recording"),
        ("events", "folder_name", "/elsewhere", "inside the recording"),
        ("continuous", "num_channels", 2_000_000_000, "4 channels are listed"),
        ("continuous", "sample_rate", "fast", "sample_rate"),
        ("continuous", "history", json.loads("[" * 99 + "]" * 99), "too deep"),
    ],
    ids=["up", "backslashes", "root", "channels", "rate", "depth"],
)
def test_refusals(kind, key, value, saying):
    write_open_ephys("in", {"A": (30000, X)})
    changed = header("in")
    changed[kind][0][key] = value
    Path("in/structure.oebin").write_text(json.dumps(changed))
    refused("in", "out", "--taps", save_taps([1]), saying=saying)


def test_the_folder_appears_whole_or_not_at_all():
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (24_100, 24_100))  # Only the samples fit.

    write_open_ephys("in", {"A": (30000, X)})
    options = "--taps", save_taps(TAPS)
    refused("in", "new/out", *options, saying="too large", preexec_fn=fill_the_disk)
    assert not Path("new").exists()
    filter_file("in", "out", *options)
    refused("in", "out", *options, saying="already exists")
    refused("in", "out", *options, "--force", saying="too large", preexec_fn=fill_the_disk)
    refused("in", "in", *options, "--force", saying="same file")
    refused("in", "in/other.oebin", *options, "--force", saying="same file")
