"""Whitening against NumPy, and the search for bad channels against SpikeInterface."""

from pathlib import Path

import numpy as np
import pytest
import spikeinterface.preprocessing as spre
from recording_support import write_brainvision
from scipy import signal
from spatial_support import CAP, as_recording, correlated, write_probe
from support import (
    as_json,
    assert_within,
    filter_file,
    noise,
    refused,
    relative_error,
    save_taps,
    write_spikeglx,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")


def zca(samples):
    values, vectors = np.linalg.eigh(np.cov(samples.T, bias=True))
    return vectors / np.sqrt(values + 1e-6) @ vectors.T


def reasons(summary):
    return {i: each["bad"] for i, each in enumerate(summary["channels"]) if each["bad"]}


def test_global_whitening_is_of_the_good_channels_after_the_filter(device):
    samples, taps = correlated(5000, 12), [-0.25, 1, -0.25]
    np.save("in.npy", samples)
    steps = ["--taps", save_taps(taps), "--phase", "zero", "--bad", "4", "--device", device]
    filter_file("in.npy", "out.npy", *steps, "--whiten", "global", "--save-matrix", "w.npy")

    filtered, good, expected = zero_phase(taps, samples), np.arange(12) != 4, np.eye(12)
    expected[np.ix_(good, good)] = zca(filtered[:, good])
    assert relative_error(np.load("w.npy")[good], expected[good]) < 1e-5
    assert relative_error(np.load("out.npy")[:, good], (filtered @ expected.T)[:, good]) < 1e-5
    filter_file("in.npy", "again.npy", *steps, "--matrix", "w.npy")
    assert relative_error(np.load("again.npy")[:, good], np.load("out.npy")[:, good]) < 1e-5


def test_local_whitening_takes_each_row_from_the_32_nearest(device):
    samples = correlated(4000, 80)
    np.save("in.npy", samples)
    positions, _ = write_probe(80)
    options = ["--positions", "probe.json", "--device", device]
    filter_file("in.npy", "out.npy", "--whiten", "local", *options)
    matrix = np.zeros((80, 80))
    for site, place in enumerate(positions):
        near = np.argsort(((positions - place) ** 2).sum(axis=1), kind="stable")[:32]
        matrix[site, near] = zca(samples[:, near].astype(float))[0]
    assert relative_error(np.load("out.npy"), samples @ matrix.T) < 1e-5


def test_whitened_integers_have_200_counts_to_one_and_saturate():
    samples = correlated(100_000, 4, np.int16)
    samples[500, 2] = 32767
    samples.tofile("in.bin")
    summary = filter_file(
        "in.bin", "out.bin", "--channels", 4, "--dtype", "int16", "--whiten", "global"
    )
    expected = np.clip(200 * (samples @ zca(samples.astype(float)).T), -32768, 32767)
    assert_within(np.fromfile("out.bin", np.int16).reshape(-1, 4), expected, 0.51)
    assert summary["channels"][2]["clipped"] == 1


def test_a_long_recording_is_whitened_from_pieces_all_along_it_and_alike_each_time():
    samples = correlated(100_000, 128, np.int16)
    samples[50_000:] *= 2
    np.save("in.npy", samples)
    for threads in (1, 2):
        options = ["--save-matrix", f"w{threads}.npy", "--threads", threads, "--force"]
        filter_file("in.npy", "out.npy", "--whiten", "global", "--drop", "1-127", *options)
    assert Path("w1.npy").read_bytes() == Path("w2.npy").read_bytes()
    assert relative_error(np.load("w1.npy"), zca(samples.astype(float))) < 0.1


def test_missing_samples_are_left_out_of_the_estimate():
    samples = correlated(3000, 5, float)
    samples[100:200, 1] = np.nan
    np.save("in.npy", samples)
    filter_file("in.npy", "out.npy", "--whiten", "global", "--save-matrix", "w.npy")
    assert relative_error(np.load("w.npy"), zca(np.delete(samples, np.s_[100:200], 0))) < 1e-9


def test_bad_sites_are_those_that_spikeinterface_finds():
    step = 0.6e6 / 512 / 500
    smooth = signal.lfilter([1, 2, 1], 1, noise(30_000, 65, scale=1.5, dtype=float), axis=0)
    samples, common = smooth[:, :64].copy(), 2 * smooth[:, 64:]
    samples[:, :52] += common
    samples[:, 10] *= 0.02
    samples[:, 30] += noise(30_000, scale=20, dtype=float, seed=2)
    samples = samples.round().astype(np.int16)
    sites = "".join(f"(0:{32 * (c % 2)}:{20 * (c // 2)}:1)" for c in range(64))
    with_sync = np.c_[samples, np.zeros(30_000, np.int16)]
    write_spikeglx("in.bin", with_sync, **{"~snsGeomMap": "(NP1000,1,0,70)" + sites})
    found = reasons(filter_file("in.bin", "out.bin", "--bad", "auto", "--reference", "median"))

    positions = np.c_[32 * (np.arange(64) % 2), 20 * (np.arange(64) // 2)]
    recording = as_recording(samples.astype(np.float32), positions)
    recording.set_channel_gains(step)
    recording.set_channel_offsets(0)
    _, labels = spre.detect_bad_channels(recording, num_random_chunks=5, seed=0)
    names = {"dead": "dead", "noise": "noisy", "out": "outside"}
    assert found == {i: names[label] for i, label in enumerate(labels) if label != "good"}
    assert set(found.values()) == set(names.values())


def test_bad_electrodes_are_the_flat_the_deviant_and_the_uncorrelated():
    def rhythm(channels, seed):
        sections = signal.butter(2, [2, 30], "band", fs=1000, output="sos")
        return signal.sosfilt(sections, noise(30_000, channels, seed=seed), axis=0)

    samples = rhythm(1, 0) * np.linspace(0.8, 1.2, len(CAP)) + 0.3 * rhythm(len(CAP), 1) + 500
    samples[:, 2] = 1234
    samples[:, 5] *= 8
    samples[:, 9:10] = rhythm(1, 2)
    source = write_brainvision("in", samples.astype(np.int16), names=CAP)
    summary = filter_file(source, "out.npy", "--bad", "auto,O2", "--reference", "mean")
    assert reasons(summary) == {2: "flat", 5: "deviant", 9: "uncorrelated", 18: "listed"}


@pytest.mark.parametrize(
    ("options", "saying"), [("--whiten global", "--matrix"), ("--bad auto --gain 2", "--bad LIST")]
)
def test_a_pipe_is_refused(options, saying):
    raw = ["--channels", 8, "--dtype", "int16", "--rate", 1000]
    refused("-", "out.bin", *raw, *options.split(), saying=saying, input=noise(50, 8).tobytes())


@pytest.mark.parametrize(
    ("options", "saying", "status"),
    [
        ("--whiten local", "--positions FILE", 1),
        ("--whiten global", "needs more frames", 1),
        ("--gain 2 --bad auto", "--rate", 1),
        ("--gain 2 --bad auto --rate 30000", "needs 0.3 s", 1),
        ("--gain 2 --save-matrix w.npy", "needs --whiten", 2),
        ("--whiten global --save-matrix w.txt", ".npy", 2),
        ("--pick 0-3 --whiten global --save-matrix in.npy --force", "input", 1),
    ],
)
def test_what_cannot_be_estimated_is_refused(options, saying, status):
    np.save("in.npy", correlated(30, 40))
    refused(
        "in.npy",
        "out.npy",
        "--layout",
        "interleaved",
        *options.split(),
        saying=saying,
        status=status,
    )


def test_a_spikeglx_header_says_which_channels_are_whitened():
    samples = np.c_[correlated(100_000, 4, np.int16), noise(100_000)]
    samples[500, 2] = 32767
    filter_file(write_spikeglx("in.bin", samples), "white.bin", "--whiten", "global")
    expected = np.clip(200 * (samples[:, :4] @ zca(samples[:, :4].astype(float)).T), -32768, 32767)
    assert_within(
        np.fromfile("white.bin", np.int16).reshape(-1, 5), np.c_[expected, samples[:, 4]], 0.51
    )
    as_json("convert", "white.bin", "out.bin", "--drop", 1)
    scales = [(each["unit"], each["gain"]) for each in as_json("info", "out.bin")["channels"]]
    assert scales == [("SD", 1 / 200)] * 3 + [("", 1)]
