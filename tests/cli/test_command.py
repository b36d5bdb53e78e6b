"""The command's conventions, and what it leaves behind when things go wrong."""

import json
import os
import pty
import re
import resource
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    Signal,
    annotations,
    as_json,
    causal,
    command,
    filter_file,
    noise,
    refused,
    relative_error,
    run,
    save_taps,
    write_edf,
    write_spikeglx,
)

pytestmark = pytest.mark.usefixtures("workspace")

BAND = ["--band", 1, 40]
RAW = ["--channels", 2, "--dtype", "int16", "--device", "cpu"]


@pytest.fixture
def source(workspace):
    signals = [Signal("Fz", noise(5000)), Signal("<Cz>", noise(5000, seed=1))]
    return write_edf("in.edf", [*signals, Signal("Status", noise(5000))], 20)


def test_version_and_help():
    assert run("--version").stdout.decode().startswith("firth 0.")
    overview = run("--help").stdout.decode()
    names = [
        line.split()[0] for line in overview.split("Commands:\n")[1].split("\n\n")[0].split("\n")
    ]
    assert {"filter", "info"} <= set(names)
    for name in names:
        result = run(name, "--help")
        assert result.returncode == 0
        assert f"Example:\n  firth {name}" in result.stdout.decode() and b"--json" in result.stdout
    assert run().returncode == run("sift").returncode == 2


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ([], "nothing to do"),
        (["--band", 1], "--band"),
        (["--band", 1, "x"], "'x' is not a number"),
        (["--band", 40, 1], "40"),
        ([*BAND, "--bogus"], "--bogus"),
        ([*BAND, "third.edf"], "third.edf"),
        ([*BAND, "--band", 2, 30], "--band"),
        ([*BAND, "--taps", "h.txt"], "not both"),
        ([*BAND, "--taps-scale", 2], "needs --taps"),
        ([*BAND, "--decimate", 0], "at least 1"),
        ([*BAND, "--phase", "linear"], "causal|zero|minimum"),
        ([*BAND, "--design", "butter", "--phase", "minimum"], "causal or zero-phase only"),
        ([*BAND, "--pick", "Fz,,Cz"], "empty"),
        ([*BAND, "--dtype", "int8"], "float64"),
    ],
)
def test_wrong_usage_has_status_2(source, arguments, saying):
    refused(source, "out.edf", *arguments, saying=saying, status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_stands_for_its_words(source, encoding):
    text = "# A study\r\n--band 1 40  # Hz\r\n--pick 'Fz,<Cz>' \\\r\n--report=\"my #1\".html --json"
    Path("job.txt").write_bytes(text.encode(encoding))
    summary = json.loads(run("filter", source, "out.edf", "@job.txt").stdout)
    assert summary["options"] == {"pick": ["Fz", "<Cz>"], "band": [1, 40], "report": "my #1.html"}


def test_a_bad_file_of_words_is_refused(source):
    refused(source, "out.edf", "@gone.txt", saying=["gone.txt", "No such file"])
    Path("job.txt").write_text("--band 1 40\n--pick 'Fz\n")
    refused(source, "out.edf", "@job.txt", saying=["job.txt", "line 2", "quote"])


def test_the_summary_gives_a_command_that_does_the_same_again(source):
    name = Path(source).rename("@it's in.edf")
    job = ["--notch", "50,60", "--highpass", 1.1, "--phase", "minimum", "--skip", "<Cz>", "--force"]
    line = re.search("command +firth (.*)", run("filter", name, "out.edf", *job).stderr.decode())[1]
    first = Path("out.edf").read_bytes()
    Path("again.txt").write_text(line)
    for words in shlex.split(line), ["@again.txt"]:
        Path("out.edf").write_text("old")
        assert as_json(*words)["arguments"] == shlex.split(line)
        assert Path("out.edf").read_bytes() == first


def test_no_control_character_of_a_name_is_printed():
    name = "a\x1b[2J\x9b\x07\r.edf"
    write_edf(name, [Signal("F\x1bz", noise(500))], 2, claimed=-1)
    for arguments in (
        ["info", name],
        ["info", name, "--json"],
        ["info", "gone" + name],
        ["filter", name, "out" + name, *BAND],
        ["filter", name, "gone" + name, "--out-dir", "many", *BAND],
        ["filter", name, "x.edf", "--phase", name],
    ):
        result = run(*arguments)
        printed = (result.stdout + result.stderr).decode()
        assert "[2J" in printed and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", printed)


def test_info_shows_types_bad_channels_and_events():
    signals = [Signal("Fz", noise(500)), Signal("SpO2", noise(500), unit="%"), annotations([0, 1])]
    info = as_json("info", write_edf("in.edf", signals, 2, variant="EDF+C"))
    assert [each["type"] for each in info["channels"][:2]] == ["eeg", "level"]
    assert info["events"] == [{"onset": t, "duration": 0, "text": "note"} for t in (0, 1)]
    text = run("info", "in.edf").stdout.decode()
    assert "2 x 'note'" in text and re.search("level .* SpO2", text)

    write_spikeglx("in.bin", noise(9, 3), **{"~snsGeomMap": "(NP1000,1,0,70)(0:27:0:1)(0:59:0:0)"})
    assert [each["bad"] for each in as_json("info", "in.bin")["channels"]] == [False, True, False]
    assert re.search("bad +AP1", run("info", "in.bin").stdout.decode())


def test_json_is_one_object_even_for_an_error(source):
    result = run("filter", "gone.edf", "out.edf", *BAND, "--json")
    assert result.returncode == 1 and "gone.edf" in json.loads(result.stdout)["error"]
    refused(source, "-", *BAND, "--json", saying="--json", status=2)


def test_the_summary_says_what_was_done(source):
    result = run("filter", source, "out.edf", *BAND)
    text = result.stderr.decode()
    assert result.stdout == b"" and "\r" not in text
    for words in ("825 on 2 channels at 250 Hz", "412 samples", "Status", "cpu (", "samples/s"):
        assert words in text
    assert run("filter", source, "quiet.edf", *BAND, "--quiet").stderr == b""
    even = run("filter", source, "even.edf", "--taps", save_taps([1, 1]), "--phase", "zero")
    assert b"half a sample" in even.stderr
    uneven = run("filter", source, "odd.edf", "--taps", save_taps([3, 2, 1]), "--phase", "zero")
    assert b"not linear-phase" in uneven.stderr


def test_a_long_delay_is_given_in_seconds(source):
    assert b"(16.5 s)" in run("filter", source, "out.edf", "--highpass", 0.1).stderr


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    job = command("filter", "-", "out.dat", "--taps", save_taps([1]), *RAW)
    with subprocess.Popen(job, stdin=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        os.write(child.stdin.fileno(), bytes(8192))
        shown = b""
        while b"\r4.1 k samples" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert child.returncode == 0


def test_reruns_give_the_same_bytes_on_any_number_of_threads():
    np.save("in.npy", noise(300_000, 9, dtype=np.float32))
    for threads in (1, 2, 5):
        filter_file("in.npy", f"{threads}.npy", *BAND, "--rate", 250, "--threads", threads)
    assert Path("1.npy").read_bytes() == Path("2.npy").read_bytes() == Path("5.npy").read_bytes()


def test_without_opencl_it_still_filters():
    samples = noise(500, 2)
    np.save("in.npy", samples)
    Path("vendors").mkdir()
    env = {"OCL_ICD_VENDORS": "vendors", "FIRTH_DEVICE": ""}
    job = ["--taps", save_taps([0.5, 0.25])]
    assert filter_file("in.npy", "out.npy", *job, env=env)["filters"][0]["device"].startswith("cpu")
    assert relative_error(np.load("out.npy"), causal([0.5, 0.25], samples)) < 2e-6
    refused("in.npy", "no.npy", *job, "--device", "gpu", env=env, saying=["OpenCL", "vendors"])
    refused("in.npy", "no.npy", *job, env={**env, "FIRTH_DEVICE": "abacus"}, saying="abacus")


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "empty"),
        ("0.5 nan 0.5", "finite"),
        ("0.5 half", "'half' is not a number"),
        ("b = [1 2 1];\na = [1 -0.5];", "IIR"),
    ],
)
def test_bad_taps_are_refused(source, text, saying):
    Path("taps.txt").write_text(text)
    refused(source, "out.edf", "--taps", "taps.txt", saying=["taps.txt", saying])


def test_a_file_is_replaced_only_with_force(source):
    Path("out.edf").write_text("old")
    refused(source, "out.edf", *BAND, saying="--force")
    refused(source, "out.edf", "--band", 1, 400, "--force", saying="Nyquist")
    refused(source, "missing/out.edf", *BAND, saying=["missing/out.edf", "No such file"])

    Path("link.edf").symlink_to("out.edf")
    filter_file(source, "link.edf", *BAND, "--force")
    assert Path("link.edf").is_symlink()
    assert Path("out.edf").stat().st_size == Path(source).stat().st_size


def test_no_input_is_ever_the_output(source):
    Path("soft.edf").symlink_to(source)
    Path("hard.edf").hardlink_to(source)
    Path("here").symlink_to(".")
    for name in (source, "./in.edf", "soft.edf", "hard.edf", "here/in.edf"):
        refused(source, name, *BAND, "--force", saying="same file")
    refused(source, "out.edf", *BAND, "--force", "--report", source, saying="same file")
    refused(source, "out.edf", *BAND, "--report", "here/out.edf", saying="two outputs")
    np.save("taps.npy", [1.0])
    refused(source, "taps.npy", "--taps", "taps.npy", "--force", saying="same file")

    noise(100, 2).tofile("in.dat")
    job = ["--taps", "taps.npy", *RAW, "--force"]
    with Path("in.dat").open("r+b") as file:
        refused("-", "in.dat", *job, stdin=file, saying="same file")
        refused("in.dat", "-", *job, stdout=file, saying="same file")


def test_a_named_pipe_is_written_to_and_not_replaced():
    samples = noise(100, 2)
    samples.tofile("in.dat")
    os.mkfifo("fifo")
    with subprocess.Popen(command("filter", "in.dat", "fifo", "--taps", save_taps([1]), *RAW)):
        assert Path("fifo").read_bytes() == samples.tobytes()
    assert Path("fifo").is_fifo()


@pytest.mark.parametrize("out", ["out.edf", "out.npy", "out.csv"])
def test_a_full_disk_leaves_the_old_file(source, out):
    Path(out).write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    refused(source, out, *BAND, "--force", preexec_fn=limit, saying=[out, "cannot write"])


def test_the_report_goes_with_the_output(source):
    job = [*BAND, "--decimate", 2, "--reference", "mean"]
    summary = filter_file(source, "out.edf", *job, "--report", "report.html")
    assert summary["files"] == ["out.edf", "report.html"]
    page = Path("report.html").read_text()
    assert "&#60;Cz&#62;" in page and "<Cz>" not in page and "Status" in page and "825" in page
    filter_file(source, "plain.edf", *job)
    assert Path("plain.edf").read_bytes() == Path("out.edf").read_bytes()
    refused(source, "new.edf", *BAND, "--report", "report.html", saying="already exists")
