"""The zip for Windows, unpacked and run under Wine, against the command for Linux.

`scripts/test windows` makes the zip, and names it in FIRTH_WINDOWS_ZIP.
"""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import mtscomp
import numpy as np
import pytest
from recording_support import contents, write_brainvision, write_open_ephys
from support import (
    Signal,
    assert_within,
    causal,
    filter_file,
    noise,
    read_edf,
    save_taps,
    write_edf,
    write_spikeglx,
)

ZIP = os.environ.get("FIRTH_WINDOWS_ZIP") and Path(os.environ["FIRTH_WINDOWS_ZIP"]).resolve()
pytestmark = pytest.mark.skipif(not ZIP, reason="FIRTH_WINDOWS_ZIP names no zip")

DEVICES = ["cpu", *filter(None, [os.environ.get("FIRTH_TEST_DEVICE")])]
RAW = ["--channels", "4", "--dtype", "int16", "--taps", "taps.txt"]
# Linux sees only the low byte of STATUS_CONTROL_C_EXIT.
ENDED_BY_CTRL_C = 0x3A
PATIENCE = 300


class Windows:
    def __init__(self, program):
        self.program = program

    def start(self, *arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(["wine", self.program, *map(str, arguments)], **streams)

    def run(self, *arguments, status=0, sent=b""):
        """Returns standard output as bytes, and standard error as text."""
        process = self.start(*arguments, stdin=subprocess.PIPE)
        output, messages = process.communicate(sent, timeout=PATIENCE)
        assert process.returncode == status, messages.decode()
        return output, messages.decode()


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip") / "程序"
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(folder)
    return Windows(next(folder.glob("*/firth.exe")))


@pytest.fixture(autouse=True)
def _chinese_folder(tmp_path, monkeypatch):
    (tmp_path / "脑电数据").mkdir()
    monkeypatch.chdir(tmp_path / "脑电数据")
    monkeypatch.setenv("FIRTH_DEVICE", "cpu")
    save_taps([0.5, 0.25])


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def edf(name):
    return write_edf(name, [Signal(f"EEG {i}", noise(5000, seed=i)) for i in range(3)], 20)


def edf_samples(name):
    return [each.stored for each in read_edf(name).signals]


def int16_in(suffix):
    return lambda name: np.fromfile(Path(name).with_suffix(suffix), np.int16)


RECORDINGS = {
    ".edf": (edf, edf_samples, "--band 1 40 --notch 50"),
    ".vhdr": (
        lambda name: write_brainvision(Path(name).stem, noise(9000, 5)),
        int16_in(".eeg"),
        "--band 1 40 --reference average --resample 250",
    ),
    ".bin": (
        lambda name: write_spikeglx(name, noise(6000, 33, scale=30)),
        int16_in(".bin"),
        "--band 300 6000 --design butter --align-adc --reference median",
    ),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("suffix", RECORDINGS)
def test_results_are_within_a_count_of_linux(windows, suffix, device):
    write, read, options = RECORDINGS[suffix]
    write(f"被试{suffix}")
    filter_file(f"被试{suffix}", f"linux{suffix}", *options.split())
    source = Path(f"被试{suffix}").resolve()
    job = [*options.split(), "--device", device, "--json"]
    output, _ = windows.run("filter", f"Z:{source}", f"结果{suffix}", *job)
    assert json.loads(output)["output"] == f"结果{suffix}"
    assert_within(read(f"结果{suffix}"), read(f"linux{suffix}"), 1)


def test_the_zip_needs_only_what_windows_has(windows):
    programs = [windows.program, *windows.program.parent.glob("*.dll")]
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", *programs], text=True)
    needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)\.dll", headers)}
    assert "kernel32" in needed
    assert needed <= {"advapi32", "kernel32", "msvcrt", "shell32"}

    samples = noise(500, 4)
    samples.tofile("a.bin")
    shape = {"n_channels": 4, "dtype": np.int16, "sample_rate": 1000}
    mtscomp.compress("a.bin", "a.cbin", "a.ch", **shape, n_threads=1, quiet=True)
    windows.run("filter", "a.cbin", "out.npy", "--taps", save_taps([1]))
    assert np.array_equal(np.load("out.npy").reshape(samples.shape), samples)


@pytest.mark.parametrize(("name", "library"), [("a.wav", "libsndfile"), ("a.xdf", "pugixml")])
def test_a_format_that_is_off_says_so(windows, name, library):
    Path(name).write_bytes(bytes(100))
    assert library in windows.run("info", name, status=1)[1]


def test_long_paths_and_folders_of_files(windows):
    deep = Path(*["很长的名字" * 12] * 6)
    write_open_ephys(deep / "in", {"A": (1000, noise(500, 3))})
    filter_file(deep / "in", deep / "linux", "--taps", save_taps([1]))
    for _ in range(2):
        windows.run("filter", deep / "in", deep / "out", "--taps", "taps.txt", "--force")
    assert contents(deep / "out") == contents(deep / "linux")


def test_a_study_on_a_server(windows):
    share = Path(os.environ["WINEPREFIX"], "dosdevices/unc/rig", f"share{os.getpid()}")
    share.parent.mkdir(parents=True, exist_ok=True)
    share.symlink_to(Path.cwd())
    Path("raw/甲").mkdir(parents=True)
    edf("raw/甲/a.edf")
    server = rf"\\rig\{share.name}"
    windows.run("filter", "--out-dir", rf"{server}\out", rf"{server}\raw", "--taps", "taps.txt")
    share.unlink()
    filter_file("raw/甲/a.edf", "linux.edf", "--taps", "taps.txt")
    assert_within(edf_samples("out/甲/a.edf"), edf_samples("linux.edf"), 1)


def test_wildcards_are_expanded_in_inputs_alone(windows):
    for name in "甲/a.edf", "乙/b.EDF", "乙/c.edfz", "乙/.d.edf", "EEG 9":
        Path(name).parent.mkdir(exist_ok=True)
        edf(name)
    Path("out").mkdir()
    windows.run("filter", "--out-dir", "out", "?\\*.edf", "--taps", "taps.txt", "--pick", "EEG*")
    assert names_in("out") == ["a.edf", "b.EDF"]
    assert "甲\\a.edf" in windows.run("info", "甲\\*")[0].decode()
    assert "matches 2 files" in windows.run("info", "out/*", status=2)[1]
    assert "*.bdf: no file matches" in windows.run("info", "*.bdf", status=1)[1]
    # A shell would take the second match for the output.
    messages = windows.run("filter", "out/*", "--taps", "taps.txt", "--force", status=2)[1]
    assert "OUT is required" in messages


def test_pipes_are_binary(windows):
    samples = noise(50_000, 4)
    samples[0] = np.frombuffer(b"\r\n\n\n\x1a\x1a\r\n", np.int16)
    output, _ = windows.run("filter", "-", "-", *RAW, sent=samples.tobytes())
    once = np.frombuffer(output, np.int16).reshape(-1, 4)
    assert_within(once, causal([0.5, 0.25], samples), 0.5)

    samples.tofile("in.bin")
    step = f"Z:{windows.program} filter - - {' '.join(RAW)}".replace("/", "\\")
    shell = ["wine", "cmd", "/c", f"{step} < in.bin | {step} > out.bin"]
    subprocess.run(shell, check=True, timeout=PATIENCE)
    assert_within(np.fromfile("out.bin", np.int16).reshape(-1, 4), causal([0.5, 0.25], once), 0.5)


def start_long_job(windows, **streams):
    """Returns once it has begun the draft that is to replace out.bin."""
    with Path("in.bin").open("wb") as sparse:
        sparse.truncate(1 << 32)
    Path("out.bin").write_bytes(b"old")
    save_taps(np.full(4001, 1e-4))
    job = [*RAW, "--threads", 1, "--force"]
    process = windows.start("filter", "in.bin", "out.bin", *job, **streams)
    wait_until(lambda: any(draft.stat().st_size for draft in Path().glob(".firth-*")))
    return process


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_leaves_what_was_there(windows, ending):
    process = start_long_job(windows)
    process.send_signal(ending)
    messages = process.communicate(timeout=PATIENCE)[1]
    if ending == signal.SIGINT:
        assert process.returncode == ENDED_BY_CTRL_C
        assert b"interrupted" in messages
    wait_until(lambda: names_in(".") == ["in.bin", "out.bin", "taps.txt"])
    assert Path("out.bin").read_bytes() == b"old"


def read_until(terminal, pattern):
    shown = b""
    while not re.search(pattern.encode(), shown):
        assert select.select([terminal], [], [], PATIENCE)[0], shown
        shown += os.read(terminal, 4096)


def test_a_console_shows_the_progress_bar_and_any_script(windows):
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    assert windows.start("info", "Ωμέγα.edf", **streams).wait(timeout=PATIENCE) == 1
    working = start_long_job(windows, **streams)
    os.close(other_end)
    read_until(terminal, r"(?s)Ωμέγα\.edf.*\[[#.]{24}\].*%")
    working.kill()
    working.wait()
    os.close(terminal)
