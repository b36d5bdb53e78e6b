"""Raw samples and .npy arrays, against SciPy."""

import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from support import (
    Signal,
    assert_within,
    causal,
    corpus,
    filter_file,
    measured,
    noise,
    refused,
    relative_error,
    run,
    save_taps,
    warned,
    write_edf,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")

UNEVEN = np.array([0.5, -0.3, 0.2, 0.1, 0.05])
LOW_PASS = signal.firwin(101, 0.1)


def raw(channels, dtype="int16"):
    return ["--channels", channels, "--dtype", dtype]


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "float32", "float64"])
@pytest.mark.parametrize("layout", ["interleaved", "planar"])
def test_raw_files_keep_their_type_and_layout(dtype, layout, device):
    middle = 32768 if dtype == "uint16" else 0
    samples = (noise(3000, 7, dtype=float) + middle).astype(dtype)
    order = "F" if layout == "planar" else "C"
    Path("in.dat").write_bytes(samples.tobytes(order))
    options = [*raw(7, dtype), "--layout", layout, "--device", device]
    filter_file("in.dat", "out.dat", "--taps", save_taps(UNEVEN), *options)

    result = np.fromfile("out.dat", dtype).reshape(samples.shape, order=order)
    expected = causal(UNEVEN, samples.astype(float) - middle) + middle
    assert_within(result, expected, {"float32": 0.01, "float64": 1e-9}.get(dtype, 0.51))


@pytest.mark.parametrize("layout", ["interleaved", "planar"])
@pytest.mark.parametrize("skip", [[3], [0, 2, 4, 6], [1, 2, 5]])
def test_skipped_channels_stay_in_step_over_many_blocks(layout, skip):
    samples = noise(700_000, 7)
    order = "F" if layout == "planar" else "C"
    Path("in.dat").write_bytes(samples.tobytes(order))
    options = [*raw(7), "--layout", layout, "--skip", ",".join(map(str, skip))]
    filter_file("in.dat", "out.dat", "--taps", save_taps(LOW_PASS), "--phase", "zero", *options)

    result = np.fromfile("out.dat", np.int16).reshape(samples.shape, order=order)
    assert np.array_equal(result[:, skip], samples[:, skip])
    assert_within(
        np.delete(result, skip, 1), zero_phase(LOW_PASS, np.delete(samples, skip, 1)), 0.51
    )


@pytest.mark.parametrize("dtype", ["<i2", ">i2", "u1", "i1", "<u2", "<i4", "<i8", ">f4", "<f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_of_any_type_and_order_gives_floats(dtype, order):
    samples = np.asarray(np.abs(noise(500, 3, scale=30)), dtype, order=order)
    np.save("in.npy", samples)
    filter_file("in.npy", "out.npy", "--taps", save_taps(UNEVEN))
    result = np.load("out.npy")
    assert result.dtype == (np.float64 if dtype in ("<i4", "<i8", "<f8") else np.float32)
    assert relative_error(result, causal(UNEVEN, samples)) < 2e-6


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_keeps_its_axes(order):
    taps = save_taps(UNEVEN)
    rows = np.asarray(noise(3, 500, dtype=np.float32), order=order)
    np.save("rows.npy", rows)
    filter_file("rows.npy", "a.npy", "--taps", taps, "--layout", "planar", "--decimate", 3)
    assert relative_error(np.load("a.npy"), causal(UNEVEN, rows.T)[::3].T) < 2e-6
    refused("rows.npy", "b.npy", "--taps", taps, saying="--layout planar")

    np.save("one.npy", rows[0])
    filter_file("one.npy", "c.npy", "--taps", taps)
    assert relative_error(np.load("c.npy"), causal(UNEVEN, rows[0])) < 2e-6


@pytest.mark.parametrize(
    ("array", "saying"),
    [
        (np.zeros((0, 3)), "empty"),
        (np.zeros(5, complex), "complex"),
        (np.zeros(5, "f2"), "'<f2'"),
        (np.zeros(5, [("a", "f4")]), "structured"),
        (np.zeros((2, 70000), "i2"), "--layout planar"),
        (np.float64(1), "0 dimensions"),
    ],
)
def test_other_arrays_are_refused(array, saying):
    np.save("in.npy", array)
    refused("in.npy", "out.npy", "--taps", save_taps([1]), saying=["in.npy", saying])


def test_a_public_array_of_three_dimensions_is_refused():
    refused(corpus("npy/test_arr_in.npy"), "out.npy", "--decimate", 2, saying="(6, 121, 40)")


def test_wrongly_described_files_are_refused():
    taps = ["--taps", save_taps([1])]
    noise(1000, 385).tofile("rec.bin")
    saying = ["770,000 bytes", "384-channel int16", "464 left over", "385 channels would fit"]
    refused("rec.bin", "out.bin", *taps, *raw(384), saying=saying)
    refused("rec.bin", "out.bin", *taps, "--channels", 385, saying="--dtype")
    refused("rec.bin", "out.bin", *taps, *raw(70000), saying="65,536")
    refused("rec.bin", "out.bin", "--lowpass", 40, *raw(385), saying="--rate")
    refused("rec.bin", "out.bin", "--lowpass", 40, *raw(385), "--rate", 0, saying="above 0")
    refused("rec.bin", "out.xdf", *taps, *raw(385), saying=[".bin, .edf, .bdf,", ".npy or .csv"])
    refused("gone.bin", "out.bin", *taps, *raw(2), saying=["gone.bin", "No such file"])
    refused(".", "out.bin", *taps, *raw(2), saying="is a folder")

    Path("empty.bin").touch()
    refused("empty.bin", "out.bin", *taps, *raw(2), saying="empty")
    Path("rec.bin").rename("rec.H5")
    refused("rec.H5", "out.bin", *taps, *raw(385), saying="does not read HDF5")
    Path("rec.H5").rename("rec.plx")
    refused("rec.plx", "out.bin", *taps, *raw(1), saying="does not read Plexon")
    np.save("in.npy", noise(100, 2))
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:-1])
    refused("in.npy", "out.npy", *taps, saying="cut off")


def test_clipping_and_missing_values_are_counted():
    samples = np.zeros((400, 3), np.float32)
    samples[10:20, 0], samples[50, 1], samples[:, 2] = 30000, np.nan, 7
    samples.tofile("in.f32")
    options = [*raw(3, "float32"), "--out-dtype", "int16", "--skip", 2]
    summary = filter_file("in.f32", "out.i16", "--taps", save_taps([1, 1]), *options)
    counts = [(each["clipped"], each["not_finite"]) for each in summary["channels"]]
    assert counts == [(9, 0), (0, 2), (0, 0)]
    assert warned(summary, "clipped", "9, in ch0") and warned(summary, "not finite", "2, in ch1")
    result = np.fromfile("out.i16", np.int16).reshape(-1, 3)
    assert (result[:, 0].max(), result[:, 1].any(), set(result[:, 2])) == (32767, False, {7})


def test_offset_binary_survives_a_reference():
    samples = (noise(500, 4, dtype=float) + 32768).astype(np.uint16)
    samples.tofile("in.dat")
    filter_file("in.dat", "out.dat", *raw(4, "uint16"), "--reference", "mean")
    expected = samples - samples.mean(axis=1, keepdims=True) + 32768
    assert_within(np.fromfile("out.dat", np.uint16).reshape(-1, 4), expected, 0.51)


def test_unscaled_taps_stay_within_a_count_through_a_reference():
    samples = (noise(4000, 4, scale=3, dtype=float) + 30000).astype(np.int16)
    samples.tofile("in.dat")
    taps = np.round(1024 * signal.firwin(101, 0.2))
    np.save("taps.npy", taps)
    layout = ("--channels", 4, "--dtype", "int16")
    filter_file("in.dat", "out.dat", *layout, "--taps", "taps.npy", "--reference", "mean")
    filtered = signal.lfilter(taps, 1, samples.astype(float), axis=0)
    expected = filtered - filtered.mean(axis=1, keepdims=True)
    assert_within(np.fromfile("out.dat", np.int16).reshape(-1, 4), expected, 0.51)


def test_per_channel_taps_and_their_scale():
    samples, taps = noise(500, 3), noise(3, 8, scale=100)
    np.save("in.npy", samples)
    expected = np.transpose([causal(taps[i] / 256, samples[:, i]) for i in range(3)])
    for name, matrix in (("rows", taps), ("columns", taps.T)):
        np.save(f"{name}.npy", matrix)
        filter_file("in.npy", f"{name}_out.npy", "--taps", f"{name}.npy", "--taps-scale", 1 / 256)
        assert relative_error(np.load(f"{name}_out.npy"), expected) < 2e-6
    refused("in.npy", "no.npy", "--taps", "rows.npy", "--pick", "0-1", saying="2 channels")


def test_taps_for_another_rate_are_refused():
    np.save("in.npy", noise(500, 3))
    Path("taps.m").write_text("Fs = 500;\nb = [0.5 0.5];\n")
    refused("in.npy", "out.npy", "--taps", "taps.m", "--rate", 1000, saying="designed for 500 Hz")
    assert filter_file("in.npy", "out.npy", "--taps", "taps.m", "--rate", 500)["warnings"] == []


def test_decimation_alone_keeps_the_low_tone_and_removes_the_high():
    frames = np.arange(20000)
    low = np.sin(0.05 * frames)
    np.save("in.npy", low + np.sin(0.9 * frames))
    assert filter_file("in.npy", "out.npy", "--decimate", 10)["warnings"] == []
    assert_within(np.load("out.npy")[50:-50], low[::10][50:-50], 0.005)
    summary = filter_file("in.npy", "no.npy", "--decimate", 10, "--taps", save_taps([0.5, 0.5]))
    assert warned(summary, "alias")


@pytest.mark.parametrize("given", [False, True])
def test_minimum_phase_keeps_the_magnitude_and_cuts_the_delay(given):
    np.save("in.npy", signal.unit_impulse(4096))
    job = ["--taps", save_taps(LOW_PASS)] if given else ["--lowpass", 40, "--rate", 1000]
    job += ["--pad", "zero"]
    linear = filter_file("in.npy", "linear.npy", *job, "--phase", "causal")["filters"][0]
    least = filter_file("in.npy", "least.npy", *job, "--phase", "minimum")["filters"][0]
    gains = [np.abs(np.fft.rfft(np.load(name))) for name in ("linear.npy", "least.npy")]
    assert_within(*gains, 0.01)
    assert linear["delay"] == (linear["taps"] - 1) / 2 > 2 * least["delay"]


def test_a_job_that_does_not_fit_states_about_what_it_needs():
    def job(channels):
        with Path(f"{channels}.dat").open("wb") as file:
            file.truncate(1_000_000 * channels * 2)
        options = f"--channels {channels} --dtype int16 --rate 10000 --highpass 0.1 --device cpu"
        return ["filter", f"{channels}.dat", "out.dat", "--quiet", *options.split()]

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    message = run(*job(6400), preexec_fn=limit).stderr.decode()
    stated_kib = float(re.search(r"needs ([\d.]+) GiB", message)[1]) * 2**20 / 100
    peak_kib = int(subprocess.run(measured(*job(64)), capture_output=True, check=True).stderr)
    assert 0.7 * stated_kib < peak_kib < 1.3 * stated_kib


def test_memory_does_not_grow_with_the_file():
    def peak_kib(records):
        stored = np.tile(noise(10_000), records // 10)
        source = write_edf("in.edf", [Signal(f"{i}", stored) for i in range(8)], records)
        job = ["filter", source, f"{records}.edf", "--band", 1, 40, "--device", "cpu", "--quiet"]
        return int(subprocess.run(measured(*job), capture_output=True, check=True).stderr)

    assert peak_kib(6000) < 1.1 * peak_kib(600)
