"""A folder as the input of filter, convert and info."""

import json
import signal
import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from recording_support import write_brainvision, write_open_ephys, write_wfdb
from support import (
    Signal,
    annotations,
    as_json,
    assert_within,
    causal,
    command,
    filter_file,
    noise,
    read_edf,
    refused,
    run,
    save_taps,
    snapshot,
    write_edf,
    write_spikeglx,
)

pytestmark = pytest.mark.usefixtures("workspace")

TAPS = [0.5, 0.25]
X = noise(200, 3)
RECORDING = "Record Node 101/experiment1/recording1"


def job():
    return ["--taps", save_taps(TAPS)]


def edf(path, x=X, names=("Fz", "Cz", "Pz")):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_edf(path, [Signal(name, x[:, i]) for i, name in enumerate(names)], 2)


def names_below(folder):
    return sorted(str(path.relative_to(folder)) for path in snapshot(folder))


def outcomes(result):
    return {each["input"]: each["outcome"] for each in json.loads(result.stdout)["results"]}


@pytest.fixture
def mixed():
    edf("raw/a/rec.edf")
    edf("raw/b/deep/rec.edf", -X)
    write_brainvision("raw/a/vision", X, ["Stimulus,S  1,5,1,0"])
    with chdir("raw/b"):
        write_wfdb("heart", X)
    Path("raw/run_g0/run_g0_imec0").mkdir(parents=True)
    write_spikeglx("raw/run_g0/run_g0_imec0/run_g0_t0.imec0.ap.bin", X)
    write_open_ephys(f"raw/monday/{RECORDING}", {"A": (30000, X), "B": (2500, X)})
    return names_below("raw")


def test_the_tree_is_mirrored_and_each_recording_is_done_once(mixed):
    study = filter_file("--out-dir", "out", "raw", *job())
    assert (study["done"], study["skipped"]) == (7, 0)
    assert names_below("out") == mixed
    for name, x in ("a", X), ("b/deep", -X):
        assert_within(
            read_edf(f"out/{name}/rec.edf").signals[1].stored, causal(TAPS, x[:, 1]), 0.51
        )
    for samples in Path("out/monday").rglob("continuous.dat"):
        assert_within(np.fromfile(samples, "<i2")[::3], causal(TAPS, X[:, 0]), 0.51)
    assert filter_file("--out-dir", "out", "raw/", *job(), "--skip-existing")["skipped"] == 7


def test_several_folders_keep_their_own_names(mixed):
    filter_file("--out-dir", "out", "raw/a", "raw/b/", "raw/monday", *job())
    assert names_below("out") == [name for name in mixed if not name.startswith("run")]


def test_info_has_a_row_for_each_recording(mixed):
    rows = as_json("info", "raw")["recordings"]
    assert [(row["format"], row["rates"]) for row in rows] == [
        ("EDF", [100]),
        ("BrainVision", [1000]),
        ("EDF", [100]),
        ("WFDB", [360]),
        ("Open Ephys", [30000]),
        ("Open Ephys", [2500]),
        ("SpikeGLX", [30000]),
    ]
    lines = run("info", "raw").stdout.decode().splitlines()
    assert len(lines) == 8 and lines[2].split()[:4] == ["2", "a/vision.vhdr", "BrainVision", "3"]


def test_convert_writes_every_recording_in_one_format(mixed):
    study = as_json("convert", "--out-dir", "out", "raw", "--to", "vhdr")
    assert study["done"] == len(list(Path("out").rglob("*.vhdr"))) == 7
    assert np.array_equal(np.fromfile("out/b/deep/rec.eeg", "<i2").reshape(-1, 3), -X)
    assert (
        as_json("convert", "--out-dir", "out", "raw", "--to", ".vhdr", "--skip-existing")["done"]
        == 0
    )


def test_two_recordings_that_would_get_one_name_do_not_share_it():
    edf("raw/rec.edf")
    write_brainvision("raw/rec", -X)
    result = run("convert", "--out-dir", "out", "raw", "--to", "edf", "--force", "--json")
    assert outcomes(result) == {"raw/rec.edf": "done", "raw/rec.vhdr": "failed"}


def test_what_is_no_recording_is_no_failure():
    edf("raw/night.edf")
    write_edf("raw/hypnogram.edf", [annotations([0])], 1, seconds=0, variant="EDF+C")
    Path("raw/notes.txt").write_text("Slept badly.\n")
    Path("raw/subjects.csv").write_text("age,weight\n30,60\n41,72\n")
    np.save("raw/spike_times", np.arange(5.0))
    for name in "photo.jpg", "._night.edf", "README":
        Path("raw", name).write_text("x")
    Path("raw/again").symlink_to(".")
    study = filter_file("--out-dir", "out", "raw", *job())
    assert (study["done"], study["skipped"]) == (1, 4) and names_below("out") == ["night.edf"]
    assert filter_file("--out-dir", "named", *Path("raw").glob("[nh]*.edf"), *job())["skipped"] == 1


def test_a_fif_file_of_epochs_is_no_recording():
    mne = pytest.importorskip("mne")
    edf("raw/a.edf")
    epochs = mne.EpochsArray(np.zeros((2, 1, 5)), mne.create_info(1, 100), verbose=0)
    epochs.save("raw/a-epo.fif", verbose=0)
    assert filter_file("--out-dir", "out", "raw", *job(), "--to", "fif")["skipped"] == 1
    assert names_below("out") == ["a.fif"]


def test_a_folder_of_arrays_is_a_study_and_a_damaged_recording_fails_once():
    Path("raw").mkdir()
    np.save("raw/a", X)
    Path("raw/b.npy").write_text("damaged")
    result = run("filter", "--out-dir", "out", "raw", *job(), "--json")
    assert outcomes(result) == {"raw/a.npy": "done", "raw/b.npy": "failed"}
    write_brainvision("raw/c", X).write_text("damaged")
    result = run("filter", "--out-dir", "more", "raw", *job(), "--rate", 100, "--json")
    assert list(outcomes(result).values()) == ["done", "failed", "failed"]


def test_outputs_within_the_input_are_not_inputs():
    edf("raw/a.edf")
    for _ in range(2):
        assert filter_file("--out-dir", "raw/out", "raw", *job(), "--force")["done"] == 1
    assert names_below("raw") == ["a.edf", "out/a.edf"]
    refused("--out-dir", "raw", "raw", *job(), "--to", "bdf", saying="also the folder")


def test_an_empty_folder_is_a_failure():
    Path("raw").mkdir()
    refused("--out-dir", "out", "raw", *job(), saying="holds no recording")
    assert run("info", "raw").returncode == 1


def test_a_dry_run_foretells_the_run_and_writes_nothing():
    edf("raw/a/good.edf")
    edf("raw/b/other_cap.edf", names=("E1", "E2", "E3"))
    edf("raw/b/taken.edf")
    Path("raw/damaged.edf").write_text("damaged")
    edf("out/b/taken.edf")
    arguments = ["filter", "--out-dir", "out", "raw", *job(), "--pick", "Cz", "--report", "r.html"]
    before = sorted(Path().rglob("*"))
    dry = run(*arguments, "--dry-run", "--json")
    text = run(*arguments, "--dry-run")
    assert b"raw/a/good.edf -> out/a/good.edf" in text.stdout
    assert b"1 to do, 0 skipped, 3 would fail" in text.stderr
    assert sorted(Path().rglob("*")) == before and dry.returncode == 1
    assert outcomes(dry) == outcomes(run(*arguments, "--json"))


def test_a_channel_to_skip_need_only_be_in_some_recordings():
    edf("raw/a.edf", names=("Fz", "Cz", "Photic"))
    edf("raw/b.edf")
    assert filter_file("--out-dir", "out", "raw", *job(), "--skip", "Photic,type:ecg")["done"] == 2
    assert np.array_equal(read_edf("out/a.edf").signals[2].stored, X[:, 2])
    assert_within(read_edf("out/b.edf").signals[2].stored, causal(TAPS, X[:, 2]), 0.51)
    refused("--out-dir", "typo", "raw", *job(), "--skip", "Fotic", saying="'Fotic' in any")
    assert run("filter", "--out-dir", "range", "raw", *job(), "--skip", "2-9").returncode == 1


def test_side_by_side_gives_the_same_files_and_lines_as_one_thread():
    Path("raw").mkdir()
    for index in range(40):
        write_brainvision(f"raw/{index:02}", noise(50 + 997 * (index % 7), 3, seed=index))
    Path("raw/17.eeg").unlink()
    seen = []
    for threads in 1, 4:
        result = run("filter", "--out-dir", "out", "raw", *job(), "--threads", threads, "--force")
        seen.append((result.stderr, snapshot("out")))
    assert seen[0] == seen[1] and b"39 done, 0 skipped, 1 failed" in result.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_study_that_is_cut_short_is_resumed(how):
    # The command cannot end before the test has read its lines, which overfill the pipe.
    folder = "raw/" + "/".join(["long" * 50] * 12)
    for index in range(40):
        edf(f"{folder}/{index}.edf", noise(200, 3, seed=index))
    arguments = ["filter", "raw", *job(), "--device", "cpu", "--threads", 3, "--out-dir"]
    with subprocess.Popen(command(*arguments, "out"), stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(how)
        process.communicate()
    assert process.returncode == -how
    assert as_json(*arguments, "out", "--skip-existing")["skipped"] > 0
    as_json(*arguments, "whole")
    whole = {path.name: data for path, data in snapshot("whole").items()}
    assert {path.name: path.read_bytes() for path in Path("out").rglob("*.edf")} == whole
