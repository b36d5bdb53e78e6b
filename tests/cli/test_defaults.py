"""With no option given, the result is right, or the job is refused and names the option."""

from pathlib import Path

import mne
import numpy as np
import pytest
from scipy import signal
from support import (
    Signal,
    annotations,
    assert_within,
    causal,
    filter_file,
    noise,
    read_edf,
    refused,
    run,
    save_taps,
    treated,
    warned,
    write_edf,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")


def mne_taps(rate, low, high, **options):
    return mne.filter.create_filter(None, rate, low, high, verbose="error", **options)


def assert_physical(channel, expected):
    assert_within(channel.physical, expected, 0.51 * abs(channel.step))


def test_raw_output_stops_at_clipping_unless_that_is_asked_for_or_piped():
    samples = np.full(5000, -30000, np.int16)
    samples[250::250] = 30000
    samples.tofile("in.dat")
    job = ["--channels", 1, "--dtype", "int16", "--rate", 250, "--highpass", 1]
    refused("in.dat", "out.dat", *job, saying=["clipped", "--out-dtype float32"])

    expected = zero_phase(mne_taps(250, 1, None), samples)
    filter_file("in.dat", "wide.dat", *job, "--out-dtype", "float32")
    assert_within(np.fromfile("wide.dat", np.float32), expected, 0.05)
    assert filter_file("in.dat", "asked.dat", *job, "--out-dtype", "int16")["clipped"] == 19
    assert filter_file("-", "piped.dat", *job, input=samples.tobytes())["clipped"] == 19
    Path("sent.dat").write_bytes(run("filter", "in.dat", "-", *job).stdout)
    for name in "asked.dat", "piped.dat", "sent.dat":
        assert_within(np.fromfile(name, np.int16), np.minimum(expected, 32767), 0.55)


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_32768_is_zero_from_uint16_to_any_integer(dtype):
    signed = noise(500, 3)
    (signed + 32768.0).astype(np.uint16).tofile("in.dat")
    job = ["--channels", 3, "--dtype", "uint16", "--out-dtype", dtype, "--skip", 1]
    filter_file("in.dat", "out.dat", *job, "--taps", save_taps([0.5, 0.3, 0.2]))
    expected = causal([0.5, 0.3, 0.2], signed)
    expected[:, 1] = signed[:, 1]
    assert_within(np.fromfile("out.dat", dtype).reshape(-1, 3), expected, 0.51)


@pytest.mark.parametrize(
    "cutoffs",
    [
        "--highpass 1",
        "--notch 50",
        "--band 1 500",
        "--lowpass 120",
        "--lowpass 110 --design butter",
        "--highpass 2 --design eeglab",
        "--highpass 2 --design catgt",
        "--highpass 1 --phase minimum",
    ],
)
def test_a_designed_filter_never_aliases(cutoffs):
    time = np.arange(60_000)[:, None] / 2048
    np.save("in.npy", np.sin(2 * np.pi * time * [20, 129, 250, 1000]))
    summary = filter_file("in.npy", "out.npy", "--rate", 2048, "--decimate", 8, *cutoffs.split())
    kept, *folded = np.sqrt(2) * np.load("out.npy")[2000:-2000].std(axis=0)
    assert kept == pytest.approx(1, abs=0.01) and max(folded) < 0.005
    assert summary["warnings"] == [] and "anti-alias" in summary["description"]


def test_the_anti_alias_filter_keeps_a_pass_band_that_fits_and_refuses_one_that_does_not():
    np.save("in.npy", np.sin(2 * np.pi * 45 * np.arange(20_000) / 1000))
    job = ["in.npy", "out.npy", "--rate", 1000, "--decimate", 10]
    refused(*job, "--highpass", 60, saying=["high-pass at 60 Hz", "40 Hz that decimation keeps"])
    filter_file(*job, "--lowpass", 45)
    assert_within(np.load("out.npy")[200:-200], np.load("in.npy")[::10][200:-200], 0.01)


def test_each_rate_keeps_the_edges_and_notches_that_it_can_hold():
    rates = {"EEG a": 256, "EEG b": 100, "EEG c": 64, "EEG d": 1}
    before = [Signal(name, noise(60 * rate) + 5000) for name, rate in rates.items()]
    summary = filter_file(
        write_edf("in.edf", before, 60), "out.edf", "--band", 1, 40, "--notch", 50
    )
    a, b, c, d = read_edf("out.edf").signals
    notch = mne_taps(256, 50.625, 49.375, l_trans_bandwidth=0.5, h_trans_bandwidth=0.5)
    assert_physical(a, zero_phase(np.convolve(mne_taps(256, 1, 40), notch), before[0].physical))
    assert_physical(b, zero_phase(mne_taps(100, 1, 40), before[1].physical))
    assert_physical(c, zero_phase(mne_taps(64, 1, None), before[2].physical))
    assert np.array_equal(d.stored, before[3].stored)
    assert warned(summary, "EEG b", "notch at 50") and warned(summary, "EEG c", "low-pass at 40")
    assert "LP:40" in b.prefilter and "N:" not in b.prefilter and "LP:" not in c.prefilter

    filter_file("in.edf", "c.npy", "--pick", "EEG c", "--bandstop", 25, 35)
    assert_within(
        np.load("c.npy")[:, 0], zero_phase(mne_taps(64, None, 25), before[2].physical), 0.01
    )
    refused("in.edf", "no.npy", "--pick", "EEG d", "--band", 1, 40, saying="Nyquist")


@pytest.mark.parametrize("phase", ["causal", "minimum"])
def test_a_designed_causal_filter_is_padded_as_mne_pads_it(phase):
    samples = noise(3000, 2, scale=30, dtype=float) + 2000
    np.save("in.npy", samples)
    job = ["--rate", 250, "--band", 4, 40, "--phase", phase]
    taps = mne_taps(250, 4, 40)
    if phase == "minimum":
        taps = signal.minimum_phase(taps, half=False, n_fft=1 << 22)
    error = 1e-9 if phase == "causal" else 0.02
    filter_file("in.npy", "out.npy", *job)
    expected = mne.filter._overlap_add_filter(samples.T, taps, phase="minimum").T
    assert_within(np.load("out.npy"), expected, error)
    filter_file("in.npy", "zeros.npy", *job, "--pad", "zero")
    assert_within(np.load("zeros.npy"), causal(taps, samples), 20 * error)


def test_missing_samples_and_their_spread_are_counted_in_float_output():
    samples = noise(5000, 2, dtype=np.float32)
    samples[1000:1010, 1] = np.nan
    np.save("in.npy", samples)
    summary = filter_file("in.npy", "out.npy", "--taps", save_taps(signal.firwin(101, 0.2)))
    counts = [(each["missing"], each["not_finite"]) for each in summary["channels"]]
    assert counts == [(0, 0), (10, 110)] and np.isnan(np.load("out.npy")).sum() == 110
    assert warned(summary, "missing", "110, in ch1")


def night():
    signals = [
        Signal("EEG C3", noise(4000)),
        Signal("EEG C4", noise(4000, seed=1)),
        Signal("ECG", noise(4000, seed=2), unit="mV"),
        Signal("SpO2", 900 + np.arange(4000) // 7 % 90, unit="%"),
    ]
    return write_edf("in.edf", signals, 20), signals


def test_a_level_is_filtered_only_if_it_is_picked_or_alone():
    source, before = night()
    assert treated(filter_file(source, "a.edf", "--highpass", 1), "copied") == ["SpO2"]
    assert np.array_equal(read_edf("a.edf").signals[3].stored, before[3].stored)
    filter_file(source, "b.npy", "--highpass", 1, "--decimate", 3)
    assert_within(np.load("b.npy")[:, 3], before[3].physical[::3], 1e-4)

    expected = zero_phase(mne_taps(200, None, 5), before[3].physical)
    for name, choice in ("c.edf", ["--pick", "SpO2"]), ("d.edf", ["--skip", "0-2"]):
        filter_file(source, name, "--lowpass", 5, *choice)
        assert_physical(read_edf(name).signals[3], expected)


@pytest.mark.parametrize("cutoffs", [[], ["--lowpass", 30]])
def test_a_reference_keeps_to_the_eeg(cutoffs):
    source, before = night()
    job = [*cutoffs, "--reference", "mean", "--report", "report.html"]
    summary = filter_file(source, "out.edf", *job)
    taps = mne_taps(200, None, 30) if cutoffs else [1]
    c3, c4, ecg = (zero_phase(taps, each.physical) for each in before[:3])
    expected = [(c3 - c4) / 2, (c4 - c3) / 2, ecg, before[3].physical]
    for channel, values in zip(read_edf("out.edf").signals, expected, strict=True):
        assert_physical(channel, values)
    assert [each["referenced"] for each in summary["channels"]] == [True, True, False, False]
    assert len(summary["filters"]) == 1
    assert "common mean of 2 channels" in Path("report.html").read_text()


def test_a_reference_takes_any_channels_that_are_picked():
    before = [Signal(name, noise(1000, seed=i)) for i, name in enumerate(["EEG a", "EOG", "ECG"])]
    refused(write_edf("in.edf", before, 4), "out.npy", "--reference", "mean", saying="--pick")
    filter_file("in.edf", "out.npy", "--reference", "mean", "--pick", "EEG a,EOG")
    assert_within(np.load("out.npy")[:, 0], (before[0].physical - before[1].physical) / 2, 1e-3)


def test_the_numbers_of_a_list_are_all_names_or_all_indices():
    names = ["1", "2", "3", "4", "Cz", "Pz"]
    write_edf("in.edf", [Signal(name, np.full(100, 10 * i)) for i, name in enumerate(names)], 1)
    job = ["in.edf", "out.npy", "--force", "--taps", save_taps([1]), "--pick"]
    for pick, indices in {
        "1,2,3": [0, 1, 2],
        "1-3": [0, 1, 2],
        "index:1-3,cz": [1, 2, 3, 4],
    }.items():
        filter_file(*job, pick)
        assert_within(np.load("out.npy")[0], indices, 1e-4)
    for pick in "0-3", "0,1":
        refused(*job, pick, saying=["name", "number", "index:"])


def test_the_summary_of_an_array_says_where_each_segment_starts():
    write_edf("in.edf", [Signal("Cz", noise(1250)), annotations([0, 1, 2, 60, 61])], 5, 1, "EDF+D")
    starts = filter_file("in.edf", "out.npy", "--decimate", 4)["segment_starts"]
    assert starts == [{"frame": 0, "onset": 0}, {"frame": 188, "onset": 60}]
    assert len(np.load("out.npy")) == 188 + 125


def decimated_triggers(codes, *options):
    write_edf("in.edf", [Signal("Cz", noise(len(codes))), Signal("Trigger", codes)], 10)
    summary = filter_file("in.edf", "out.edf", "--decimate", 10, *options)
    return read_edf("out.edf").signals[1].stored, summary


def test_trigger_codes_that_share_a_frame_all_survive():
    codes = np.zeros(10_000)
    codes[1001:1004], codes[1004:1008], codes[5000], codes[5002], codes[-3] = 11, 22, 33, 33, 44
    result, summary = decimated_triggers(codes)
    found = {int(frame): int(result[frame]) for frame in np.flatnonzero(result)}
    assert found == {100: 11, 101: 22, 500: 33, 502: 33, 999: 44} and summary["warnings"] == []


def test_triggers_that_cannot_survive_are_refused_unless_that_is_allowed():
    _, summary = decimated_triggers(np.arange(10_000) // 2 % 2, "--allow-trigger-loss")
    assert summary["channels"][1]["lost_changes"] > 3000
    refused("in.edf", "no.edf", "--decimate", 10, saying=["Trigger", "--allow-trigger-loss"])


@pytest.mark.parametrize("values", [np.arange(10_000) % 256, np.arange(10_000) // 4])
def test_a_counter_or_clock_keeps_its_nearest_value(values):
    assert np.array_equal(decimated_triggers(values)[0], values[::10])
