"""BIDS sidecars, and the derivative that --out-dir makes."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from recorder_support import column, info, recording
from recording_support import write_brainvision
from support import as_json, assert_within, filter_file, noise, refused, run, snapshot

pytestmark = pytest.mark.usefixtures("workspace")

NAMES = ["A", "B", "C", "D", "E"]
X = noise(4000, 5)
RUN = "sub-01/eeg/sub-01_task-go"


def write_table(path, *lines):
    Path(path).write_text("".join("\t".join(line.split()) + "\n" for line in lines))


def read_table(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def fields(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def dataset():
    """Subject 2 inherits its channels, and both their events and most of their description."""
    for subject in "sub-01", "sub-02":
        Path(f"ds/{subject}/eeg").mkdir(parents=True)
        write_brainvision(
            f"ds/{subject}/eeg/{subject}_task-go_eeg", X, ["Comment,own,501,1,0"], NAMES
        )
        scan = f"eeg/{subject}_task-go_eeg.vhdr 2020-01-01T23:59:59.5Z"
        write_table(f"ds/{subject}/{subject}_scans.tsv", "filename acq_time", scan)
    Path("ds/dataset_description.json").write_text('{"Name": "Go", "BIDSVersion": "1.9.0"}')
    shared = {"TaskName": "go", "SamplingFrequency": 1000, "EEGChannelCount": 3, "CapModel": "X"}
    Path("ds/task-go_eeg.json").write_text(json.dumps(shared | {"PowerLineFrequency": 50}))
    Path(f"ds/{RUN}_eeg.json").write_text('{"CapModel": "Y"}')
    write_table("ds/participants.tsv", "participant_id age", "sub-01 30", "sub-02 41")
    write_table("ds/task-go_channels.tsv", "name type units", *(f"{x} EMG uV" for x in NAMES))
    write_table("ds/task-stop_events.tsv", "onset duration", "1 1")
    write_table(
        "ds/task-go_events.tsv",
        "onset duration trial_type value sample rt",
        "0.25 0 go 1 250 0.31",
        "0.5 1 wait 2 500 n/a",
        "2 n/a n/a 7 2000 0.40",
    )
    write_table(
        f"ds/{RUN}_channels.tsv",
        "name type units low_cutoff high_cutoff status status_description",
        "A EEG µV 0.1 400 good n/a",
        "B EEG µV 0.1 400 good n/a",
        "C EEG µV 0.1 400 bad loose",
        "D VEOG µV 0.1 400 good n/a",
        "E TRIG n/a n/a n/a good n/a",
    )
    write_table("ds/sub-01/eeg/sub-01_electrodes.tsv", "name x y z", "A 0 0 0.1", "B 0.1 0 0")
    return f"ds/{RUN}_eeg.vhdr"


def test_a_file_alone_is_read_with_the_sidecars_that_it_inherits(dataset):
    described = info(dataset)
    assert column(described, "type")[:4] == ["eeg", "eeg", "eeg", "eog"]
    assert column(described, "kind")[4] == "trigger"
    assert column(described, "bad") == [False, False, True, False, False]
    assert column(described, "position")[:3] == [[0, 0, 0.1], [0.1, 0, 0], None]
    events = [(x["onset"], x["text"].split("/")[-1]) for x in described["events"]]
    assert events == [(0.25, "go"), (0.5, "own"), (0.5, "wait"), (2, "7")]
    assert set(column(info(dataset.replace("01", "02")), "type")) == {"emg"}


def test_a_job_goes_by_the_sidecars(dataset):
    summary = filter_file(dataset, "out.vhdr", "--reference", "mean")
    y = np.fromfile("out.eeg", "<i2").reshape(-1, 5)
    assert_within(y[:, 0], (X[:, 0] - X[:, 1]) / 2, 0.51)
    assert np.array_equal(y[:, 2:], X[:, 2:]) and summary["files"][-1] == "out.vhdr.events.tsv"
    listed = {x["trial_type"]: float(x["onset"]) for x in read_table("out.vhdr.events.tsv")}
    assert [listed[text] for text in ("go", "wait", "7")] == [0.25, 0.5, 2]
    as_json("convert", dataset, "out.edf")
    assert {"go", "wait", "7"} <= {event["text"] for event in info("out.edf")["events"]}
    refused(
        dataset,
        "x.vhdr",
        "--gain",
        2,
        "--events",
        "ds/task-go_events.tsv",
        "--force",
        saying="input",
    )


def test_a_boundary_among_the_events_splits_the_filtering(dataset):
    write_table(f"ds/{RUN}_events.tsv", "onset duration trial_type", "1.5 0 boundary")
    summary = filter_file(dataset, "out.vhdr", "--lowpass", 100)
    assert [each["frame"] for each in summary["segment_starts"]] == [0, 1500]


def test_the_sidecars_of_a_derivative_are_true(dataset):
    job = ["--band", 2, 40, "--notch", 30, "--resample", 250, "--reference", "mean", "--bad", "D"]
    job += ["--drop", "B", "--start", 1, "--to", "edf", "--allow-trigger-loss"]
    filter_file("--out-dir", "out", dataset, *job)
    rows = read_table(f"out/{RUN}_channels.tsv")
    assert [(x["name"], x["type"], x["status"]) for x in rows] == [
        ("A", "EEG", "good"),
        ("C", "EEG", "bad"),
        ("D", "VEOG", "bad"),
        ("E", "TRIG", "good"),
    ]
    assert [rows[0][x] for x in ("low_cutoff", "high_cutoff", "notch")] == ["2", "40", "30"]
    assert {x["sampling_frequency"] for x in rows} == {"250"} and rows[3]["low_cutoff"] == "n/a"
    assert rows[1]["status_description"] == "loose"
    assert [list(x.values()) for x in read_table(f"out/{RUN}_events.tsv")] == [
        ["0", "0.5", "wait", "2", "0", "n/a"],
        ["1", "n/a", "n/a", "7", "250", "0.40"],
    ]
    described = fields(f"out/{RUN}_eeg.json")
    assert "band-pass 2-40 Hz" in described.pop("SoftwareFilters")["firth"]["Description"]
    assert described == {
        "TaskName": "go",
        "SamplingFrequency": 250,
        "EEGChannelCount": 2,
        "CapModel": "Y",
        "PowerLineFrequency": 50,
        "RecordingDuration": 3,
        "EEGReference": "average",
    }
    assert read_table("out/sub-01/sub-01_scans.tsv") == [
        {"filename": "eeg/sub-01_task-go_eeg.edf", "acq_time": "2020-01-02T00:00:00.500000Z"}
    ]
    assert read_table("out/participants.tsv") == [{"participant_id": "sub-01", "age": "30"}]
    assert Path("out/sub-01/eeg/sub-01_electrodes.tsv").exists()


def test_a_derivative_within_its_dataset_is_completed_and_names_each_job_once(dataset):
    job = ["--out-dir", "ds/derivatives/firth", "--lowpass", 40]
    Path("ds/sourcedata").mkdir()
    write_brainvision("ds/sourcedata/original", X)
    assert filter_file("ds/sub-01", *job)["done"] == 1
    study = filter_file("ds", *job, "--skip-existing", "--threads", 1)
    assert [each["outcome"] for each in study["results"]] == ["skipped", "done"]
    described = fields("ds/derivatives/firth/dataset_description.json")
    (maker,) = described["GeneratedBy"]
    assert described["DatasetType"] == "derivative" and maker["Name"] == "firth"
    assert "--lowpass 40" in maker["Description"]
    assert len(read_table("ds/derivatives/firth/participants.tsv")) == 2
    assert filter_file("ds", "--out-dir", "other", "--lowpass", 40)["done"] == 2


def test_no_dataset_but_a_derivative_of_firth_is_written_into(dataset):
    refused(
        "--out-dir", "ds", dataset, "--to", "edf", "--gain", 2, "--force", saying="BIDS dataset"
    )


@pytest.mark.parametrize(
    ("ending", "text", "saying"),
    [
        ("channels.tsv", "name,type\nA,EEG\n", "no column 'name'"),
        ("events.tsv", "onset\tduration\nsoon\t0\n", "'soon' in the column 'onset'"),
        ("events.tsv", "onset\n1\t2\n", "line 2"),
        ("events.tsv", "onset" + "\tx" * 256, "columns"),
        ("events.tsv", "onset" + "\tx" * 99 + "\n1" * 40_001, "cells"),
        ("eeg.json", "[" * 40, "too deep"),
    ],
    ids=range(6),
)
def test_a_damaged_sidecar_fails_its_recording_alone(dataset, ending, text, saying):
    Path(f"ds/{RUN}_{ending}").write_text(text)
    result = run("filter", "--out-dir", "out", "ds", "--lowpass", 40)
    assert saying in result.stderr.decode() and b"1 done, 0 skipped, 1 failed" in result.stderr
    assert not Path("out/sub-01").exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("to", ["vhdr", "edf"])
def test_mne_bids_reads_the_derivative_as_it_reads_the_dataset(to):
    mne_bids = pytest.importorskip("mne_bids")
    root = recording("bids")
    before = snapshot(root)
    filter_file("--out-dir", "out", root, "--lowpass", 100, "--resample", 1000, "--to", to)
    path = mne_bids.BIDSPath("01", "eeg", "rest", datatype="eeg", suffix="eeg")
    raw, made = (
        mne_bids.read_raw_bids(path.copy().update(root=x), verbose=0) for x in (root, "out")
    )
    assert (made.info["sfreq"], made.n_times, made.info["bads"]) == (1000, 2000, ["PO10"])
    assert made.ch_names == raw.ch_names and made.get_channel_types() == raw.get_channel_types()
    assert list(made.annotations.description) == list(raw.annotations.description)
    assert_within(made.annotations.onset, raw.annotations.onset, 1e-9)
    assert snapshot(root) == before
    assert made.info["meas_date"] == raw.info["meas_date"]
    expected = raw.load_data().filter(None, 100, verbose=0).get_data("eeg")[:, 500:-500:5]
    assert_within(made.get_data("eeg")[:, 100:-100], expected, 1e-3 * np.abs(expected).max())

    table = "sub-01/ses-eeg/eeg/sub-01_ses-eeg_electrodes.tsv"
    assert Path("out", table).read_bytes() == (root / table).read_bytes()
    places = {row["name"]: [row[x] for x in "xyz"] for row in read_table(root / table)}
    channels = info(next(root.rglob("*.vhdr")))["channels"]
    for channel, kind in zip(channels, raw.get_channel_types(), strict=True):
        assert channel["type"] == {"gsr": "level", "temperature": "level"}.get(kind, kind)
        if kind == "eeg":
            assert channel["position"] == [float(x) for x in places[channel["name"]]]
