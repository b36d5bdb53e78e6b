"""Several steps, and several outputs, in one job."""

import os
import resource
from pathlib import Path
from signal import SIGPIPE

import numpy as np
import pytest
from scipy import signal
from support import (
    assert_within,
    causal,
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

LOW = signal.firwin(41, 0.2)
HIGH = signal.firwin(63, 0.05, pass_zero=False)
RAW = ("--channels", 6, "--dtype", "int16")


@pytest.fixture
def x(workspace):
    samples = noise(30_011, 6)
    np.save("in.npy", samples.astype(np.float32))
    samples.tofile("in.dat")
    save_taps(LOW, "low.txt")
    save_taps(HIGH, "high.txt")
    return samples.astype(float)


def less_median(x):
    return x - np.median(x, axis=1, keepdims=True)


def test_steps_act_in_the_order_given(x):
    steps = "--reference median --then --taps high.txt --then --taps low.txt --phase zero"
    summary = filter_file("in.npy", "out.npy", *steps.split(), "--decimate", 4)
    expected = zero_phase(LOW, causal(HIGH, less_median(x)))[::4]
    assert relative_error(np.load("out.npy"), expected) < 1e-5
    assert summary["description"] == (
        "median reference; then given taps, causal; then given taps, zero phase, decimated by 4"
    )
    assert [(each["step"], each["taps"]) for each in summary["filters"]] == [(1, 63), (2, 41)]


def test_samples_are_rounded_once(x):
    save_taps([0.001], "down.txt")
    save_taps([1000], "up.txt")
    filter_file("in.dat", "out.dat", *RAW, "--taps", "down.txt", "--then", "--taps", "up.txt")
    assert_within(np.fromfile("out.dat", np.int16).reshape(-1, 6), x, 0)


def test_each_step_takes_its_own_channels(x):
    steps = "--pick 0-2 --taps low.txt --then --pick 2,4 --taps high.txt --then --pick 0,4"
    summary = filter_file("in.dat", "out.dat", *RAW, *steps.split(), "--reference", "mean")
    expected = x.copy()
    expected[:, :3] = causal(LOW, expected[:, :3])
    expected[:, [2, 4]] = causal(HIGH, expected[:, [2, 4]])
    expected[:, [0, 4]] -= expected[:, [0, 4]].mean(axis=1, keepdims=True)
    result = np.fromfile("out.dat", np.int16).reshape(-1, 6)
    assert_within(result, expected, 0.51)
    assert_within(result[:, [3, 5]], x[:, [3, 5]], 0)
    assert len(treated(summary, "copied")) == 2
    assert [each["referenced"] for each in summary["channels"]] == [1, 0, 0, 0, 1, 0]


def test_a_table_holds_what_the_steps_picked_in_that_order(x):
    steps = "--pick 4,1 --taps low.txt --decimate 3 --then --pick 2,1 --taps high.txt"
    filter_file("in.npy", "out.npy", *steps.split())
    result = np.load("out.npy")
    low = causal(LOW, x)[::3]
    assert result.shape == (len(low), 3)
    assert relative_error(result[:, 0], low[:, 4]) < 1e-5
    assert relative_error(result[:, 1], causal(HIGH, low[:, 1])) < 1e-5


def test_a_signal_that_a_decimating_step_does_not_pick_does_not_alias():
    time = np.arange(20_000) / 1000
    slow, fast = np.sin(2 * np.pi * 5 * time), np.sin(2 * np.pi * 210 * time)
    np.column_stack([slow, slow + fast]).astype(np.float32).tofile("in.dat")
    raw = ("--channels", 2, "--dtype", "float32", "--rate", 1000)
    filter_file("in.dat", "out.dat", *raw, "--pick", 0, "--highpass", 1, "--decimate", 5)
    result = np.fromfile("out.dat", np.float32).reshape(-1, 2)
    assert_within(result[200:-200, 1], slow[::5][200:-200], 0.01)


def test_each_output_starts_from_the_input_and_has_its_own_options(x):
    summary = filter_file(
        *("in.dat", "a.dat", *RAW, "--taps", "high.txt", "--then", "--reference", "median"),
        *("--also", "b.dat", "--taps", "low.txt", "--decimate", 4, "--out-dtype", "float32"),
        *("--also", "c.npy", "--reference", "mean", "--report", "c.html"),
    )
    a = np.fromfile("a.dat", np.int16).reshape(-1, 6)
    assert_within(a, less_median(causal(HIGH, x)), 0.51)
    b = np.fromfile("b.dat", np.float32).reshape(-1, 6)
    assert relative_error(b, causal(LOW, x)[::4]) < 1e-5
    assert relative_error(np.load("c.npy"), x - x.mean(axis=1, keepdims=True)) < 1e-5
    assert summary["files"] == ["a.dat", "b.dat", "c.npy", "c.html"]
    assert [each["output"] for each in summary["also"]] == ["b.dat", "c.npy"]
    assert "common mean of 6 channels" in Path("c.html").read_text()


def test_outputs_share_one_reading_of_a_pipe(x):
    arguments = ("-", "-", *RAW, "--taps", "low.txt", "--also", "b.npy", "--taps", "high.txt")
    result = run("filter", *arguments, input=Path("in.dat").read_bytes())
    assert result.returncode == 0, result.stderr.decode()
    assert_within(np.frombuffer(result.stdout, np.int16).reshape(-1, 6), causal(LOW, x), 0.51)
    assert relative_error(np.load("b.npy"), causal(HIGH, x)) < 1e-5


@pytest.mark.usefixtures("x")
def test_the_summary_has_the_words_that_run_the_job_again():
    Path("job.txt").write_text(
        "--taps low.txt --then --reference mean  # the first output\n"
        "--also b.npy --pick 1,0 --taps high.txt --out-dtype float64\n"
    )
    summary = filter_file("in.npy", "a.npy", "@job.txt")
    first = {name: Path(name).read_bytes() for name in summary["files"]}
    for name in first:
        Path(name).unlink()
    assert run(*summary["arguments"]).returncode == 0
    assert {name: Path(name).read_bytes() for name in first} == first
    assert summary["options"] == {
        "steps": [{"taps": "low.txt"}, {"reference": "mean"}],
        "also": [
            {"output": "b.npy", "pick": ["1", "0"], "taps": "high.txt", "out_dtype": "float64"}
        ],
    }


@pytest.mark.usefixtures("x")
def test_a_warning_names_the_further_output_that_it_is_about():
    summary = filter_file(
        "in.npy",
        "a.npy",
        "--taps",
        "low.txt",
        "--also",
        "b.npy",
        "--taps",
        "high.txt",
        "--decimate",
        4,
    )
    assert warned(summary, "b.npy: ", "alias")


@pytest.mark.usefixtures("x")
def test_the_report_describes_every_step():
    steps = "--rate 1000 --lowpass 100 --decimate 2 --then --pick 0,1 --highpass 10"
    filter_file("in.npy", "out.npy", *steps.split(), "--report", "out.html")
    page = Path("out.html").read_text()
    assert "Signals sampled at 1000 Hz were low-pass filtered (100 Hz)" in page
    assert "Then signals (ch0, ch1) sampled at 500 Hz were high-pass filtered (10 Hz)" in page
    assert "Filter of step 2" in page


@pytest.mark.usefixtures("x")
@pytest.mark.parametrize(
    ("words", "saying", "status"),
    [
        ("--taps low.txt --then", "step 2: there is nothing to do", 2),
        ("--taps low.txt --also b.dat", "b.dat: there is nothing to do", 2),
        ("--taps low.txt --taps high.txt", "--taps is given twice in one step", 2),
        ("--threads 1 --taps low.txt --then --reference mean --threads 2", "given twice", 2),
        ("--taps low.txt --then --pick 9 --taps low.txt", "step 2: there is no channel '9'", 1),
        ("--rate 100 --decimate 2 --then --lowpass 40", "step 2: ", 1),
        ("--taps low.txt --also a.dat --reference mean", "two outputs have this name", 1),
        ("--taps low.txt --also in.dat --reference mean --force", "in.dat", 1),
        ("--taps low.txt --also high.txt --taps high.txt --force", "high.txt", 1),
        ("--taps low.txt --also b.dat --taps low.txt --taps-scale 100", "would be clipped", 1),
    ],
)
def test_a_refused_job_writes_none_of_its_outputs(words, saying, status):
    refused("in.dat", "a.dat", *RAW, *words.split(), saying=saying, status=status)


def test_a_ratio_of_rates_past_the_limit_is_refused(x):
    step = ("--taps", "low.txt", "--decimate", len(x) * 100)
    refused("in.dat", "a.dat", *RAW, *step, "--then", *step, saying="step 2: the steps together")


@pytest.mark.usefixtures("x")
def test_filters_in_series_do_not_need_float64():
    steps = "--rate 1000 --band 1 200 --then --notch 50 --then --notch 100"
    summary = filter_file("in.dat", "a.dat", *RAW, *steps.split())
    assert {each["precision"] for each in summary["filters"]} == {"float32"}


def test_an_output_that_fails_does_not_cut_short_another_from_a_pipe():
    x = noise(2_000_000, 6)
    job = ["-", "a.dat", *RAW, "--taps", save_taps(LOW), "--phase", "zero", "--decimate", 10]
    job += ["--also", "b.dat", "--taps", "taps.txt"]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (x.nbytes // 2, x.nbytes // 2))

    result = run("filter", *job, input=x.tobytes(), preexec_fn=limit)
    assert result.returncode == 1
    assert "the frames before that are in b.dat" in result.stderr.decode()
    assert_within(np.fromfile("a.dat", np.int16).reshape(-1, 6), zero_phase(LOW, x)[::10], 0.51)


def test_a_capture_is_kept_when_the_reader_of_another_output_goes_away():
    x = noise(100_000, 6)
    reading, writing = os.pipe()
    os.close(reading)
    job = ["-", "a.dat", *RAW, "--taps", save_taps(LOW), "--also", "-", "--taps", "taps.txt"]
    result = run("filter", *job, input=x.tobytes(), stdout=writing)
    os.close(writing)
    assert result.returncode == -SIGPIPE
    kept = np.fromfile("a.dat", np.int16).reshape(-1, 6)
    assert len(kept) > 0
    assert_within(kept, causal(LOW, x)[: len(kept)], 0.51)
