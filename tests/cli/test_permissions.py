"""No output, report, draft or new folder is open to more people than the input."""

import os
import signal
import struct
from pathlib import Path

import pytest
from support import filter_file, run, save_taps
from test_safety import ONE_FILE, SEVERAL_FILES, Job, edf, make, npy, spikeglx

ANOTHER_GROUP = 4242
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")


@pytest.fixture(autouse=True)
def umask(workspace):
    before = os.umask(0o002)
    save_taps([1])
    yield
    os.umask(before)


def modes(folder, pattern="*"):
    return {path.stat().st_mode & 0o777 for path in Path(folder).rglob(pattern)}


def make_with(recording, mode, group=-1):
    source = make(recording)
    for path in Path("in").rglob("*.*"):
        os.chown(path, -1, group)
        path.chmod(mode)
    return source


def set_access_list(path, kind, user, group):
    """The owner may do all, user 4343 and the group what is given, and others nothing."""
    entries = [(1, 7, -1), (2, user, 4343), (4, group, -1), (16, 6, -1), (32, 0, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", value)
    except OSError:
        pytest.skip("this file system has no access control lists")


@pytest.mark.parametrize("recording", ONE_FILE + SEVERAL_FILES)
def test_a_private_recording_has_private_outputs_and_folders(recording):
    source = make_with(recording, 0o600)
    filter_file(source, "--out-dir", "out/deep", "--taps", "taps.txt")
    filter_file(source, "out/x.npy", "--report", "out/x.html", "--taps", "taps.txt")
    assert modes("out") == {0o600, 0o700} and modes(".", "out") == {0o700}


@pytest.mark.parametrize(
    ("mode", "file", "folder"),
    [
        (0o666, 0o664, 0o775),
        (0o664, 0o664, 0o775),
        (0o444, 0o644, 0o755),
        (0o660, 0o660, 0o770),
        (0o604, 0o600, 0o700),
    ],
)
def test_outputs_allow_what_both_the_input_and_the_umask_do(mode, file, folder):
    filter_file(make_with(npy, mode), "--out-dir", "out", "--taps", "taps.txt")
    assert modes("out") == {file} and modes(".", "out") == {folder}


def test_one_private_side_file_makes_every_output_private():
    source = make(spikeglx)
    Path("in/x.meta").chmod(0o600)
    filter_file(source, "--out-dir", "out", "--taps", "taps.txt")
    assert modes("out") == {0o600}


def test_a_private_folder_counts_unless_the_output_is_in_it_too():
    source = make(npy)
    Path("in").chmod(0o700)
    for name in ("outside.npy", "in/inside.npy"):
        filter_file(source, name, "--taps", "taps.txt")
    assert modes(".", "outside.npy") == {0o600} and modes(".", "inside.npy") == {0o664}


def test_a_private_file_on_standard_input():
    with Path(make_with(npy, 0o600)).open("rb") as file:
        job = ["--channels", 1, "--dtype", "int16", "--taps", "taps.txt"]
        assert run("filter", "-", "out.bin", *job, stdin=file).returncode == 0
    assert modes(".", "out.bin") == {0o600}


@as_root
def test_what_one_group_may_read_goes_to_that_group():
    filter_file(make_with(edf, 0o640, ANOTHER_GROUP), "--out-dir", "out", "--taps", "taps.txt")
    assert modes("out") == {0o640} and modes(".", "out") == {0o750}
    assert {Path(name).stat().st_gid for name in ("out", "out/x.edf")} == {ANOTHER_GROUP}


@as_root
def test_files_of_two_groups_are_open_to_neither():
    source = make_with(spikeglx, 0o640)
    os.chown("in/x.meta", -1, ANOTHER_GROUP)
    filter_file(source, "--out-dir", "out", "--taps", "taps.txt")
    assert modes("out") == {0o600}


def test_an_access_control_list_opens_nothing_to_others():
    source = make_with(npy, 0o640)
    Path("out").mkdir()
    set_access_list("out", "default", user=6, group=6)
    filter_file(source, "out/group.npy", "--taps", "taps.txt")
    assert modes("out") == {0o640} and not os.listxattr("out/group.npy")

    set_access_list(source, "access", user=4, group=0)  # Its mode is now 660.
    filter_file(source, "listed.npy", "--taps", "taps.txt")
    assert modes(".", "listed.npy") == {0o600}


@pytest.mark.parametrize(("mode", "result"), [(0o600, 0o600), (0o640, 0o660), (0o644, 0o666)])
def test_a_replaced_file_is_closed_to_those_who_cannot_read_the_input(mode, result):
    Path("out.npy").touch()
    Path("out.npy").chmod(0o666)
    filter_file(make_with(npy, mode), "out.npy", "--taps", "taps.txt", "--force")
    assert modes(".", "out.npy") == {result}


def test_drafts_that_a_kill_leaves_are_private():
    job = Job(spikeglx, force=False)
    Path("in/x.bin").chmod(0o600)
    left = set()
    for _, state in job.at_every_step(signal.SIGKILL):
        left |= {(path.suffix, path.stat().st_mode & 0o777) for path in state if state[path]}
    assert left == {(".part", 0o600), (".bin", 0o600), (".meta", 0o600)}
