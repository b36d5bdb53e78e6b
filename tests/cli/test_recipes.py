"""Runs the commands of the guides and of docs/design.md, and checks what those pages say."""

from pathlib import Path

import edfio
import mne
import numpy as np
import pytest
from recipe_support import blocks, follow, mne_taps, recipes, sections, shell
from scipy import signal
from support import (
    assert_within,
    causal,
    noise,
    read_meta,
    relative_error,
    write_spikeglx,
)

RUN = "run_g0_t0.imec0.ap"


def test_every_recipe_is_tested():
    files = Path(__file__), Path(__file__).with_name("test_whole_jobs.py")
    source = "".join(file.read_text("utf-8") for file in files)
    assert [title for title in recipes() if f'follow("{title}"' not in source] == []


def test_the_design_page_shows_real_output(tmp_path):
    opening = sections("design.md")[""]
    assert shell(blocks(opening, "sh")[0], tmp_path) == blocks(opening, "text")[0]


def test_matlab(tmp_path):
    b, x = signal.firwin(101, [1, 40], pass_zero=False, fs=1000), noise(3000, 32, dtype=float)
    (tmp_path / "b.txt").write_text("".join(f"{tap:25.16e}" for tap in b) + "\n")
    x.tofile(tmp_path / "x.bin")
    follow("Coming from MATLAB", tmp_path)
    y, same = (np.fromfile(tmp_path / name).reshape(x.shape) for name in ["y.bin", "same.bin"])
    assert relative_error(y, causal(b, x)) < 1e-13
    assert relative_error(same, signal.convolve2d(x, b[:, None], "same")) < 1e-13


EEG_RATE = 250
EEG_STEP = 1000e-6 / 65535


def read_edf(path):
    return mne.io.read_raw_edf(path, preload=True, verbose="error")


@pytest.fixture
def eeg(tmp_path):
    hum = 40 * np.sin(2 * np.pi * 50 * np.arange(60 * EEG_RATE) / EEG_RATE)
    signals = [
        edfio.EdfSignal(
            samples + hum + 70,
            EEG_RATE,
            label=label,
            physical_dimension="uV",
            physical_range=(-500, 500),
        )
        for label, samples in zip(
            ["Fz", "Cz", "Pz"], noise(3, len(hum), scale=30, dtype=float), strict=True
        )
    ]
    edfio.Edf(signals).write(tmp_path / "eeg.edf")
    with mne.use_log_level("error"):
        yield read_edf(tmp_path / "eeg.edf")


def test_mne(tmp_path, eeg):
    follow("Coming from MNE", tmp_path)

    def difference(name, expected):
        return np.abs(read_edf(tmp_path / name).get_data() - expected.get_data())

    assert difference("band.edf", eeg.copy().filter(1, 40)).max() < EEG_STEP
    assert difference("notch.edf", eeg.copy().notch_filter([50, 100])).max() < EEG_STEP
    half = (825 + 1651) // 2
    both = difference("clean.edf", eeg.copy().filter(1, 100).notch_filter(50))
    assert both[:, half:-half].max() < EEG_STEP
    assert (tmp_path / "clean.html").stat().st_size > 0


WIDTHS = {"l_trans_bandwidth": 1, "h_trans_bandwidth": 4}


@pytest.mark.parametrize(
    ("options", "arguments", "error"),
    [
        ("--band 2 40 --transition 1,4", (2, 40, WIDTHS), 1e-5),
        ("--bandstop 45 55 --transition 4,1", (55, 45, WIDTHS), 1e-5),
        ("--lowpass 30 --length 201", (None, 30, {"filter_length": 201}), 1e-5),
        ("--lowpass 30 --window hann", (None, 30, {"fir_window": "hann"}), 1e-5),
        ("--band 2 40 --phase minimum", (2, 40, {"phase": "minimum"}), 2e-3),
        ("--band 2 40 --design butter --order 4", (2, 40, {"method": "iir"}), 1e-4),
    ],
)
def test_mnes_arguments(tmp_path, eeg, options, arguments, error):
    shell(f"firth filter eeg.edf out.npy {options} --reference mean", tmp_path)
    low, high, settings = arguments
    expected = 1e6 * eeg.filter(low, high, **settings).set_eeg_reference("average").get_data().T
    inner = slice(2000, -2000) if "butter" in options else slice(None)
    assert relative_error(np.load(tmp_path / "out.npy")[inner], expected[inner]) < error


def test_eeglab(tmp_path, eeg):
    follow("Coming from EEGLAB", tmp_path)
    for name, order, edges, stop in [
        ("band.edf", 826, (1, 40), False),
        ("stop.edf", 414, (45, 55), True),
    ]:
        outward = 3.3 * EEG_RATE / order / 2 * (-1 if stop else 1)
        taps = signal.firwin(order + 1, edges[1] + outward, fs=EEG_RATE)
        taps -= signal.firwin(order + 1, edges[0] - outward, fs=EEG_RATE)
        if stop:
            taps = signal.unit_impulse(order + 1, "mid") - taps
        padded = np.pad(eeg.get_data(), [(0, 0), (order // 2, order // 2)], "edge")
        expected = signal.fftconvolve(padded, taps[None], "valid")
        assert np.abs(read_edf(tmp_path / name).get_data() - expected).max() < EEG_STEP


PROBE_STEP = 1e6 * 0.6 / 512 / 500


def write_probe(folder, frames):
    """Noise and a shared signal on offsets, then a sync word."""
    samples = noise(frames, 385, scale=40) + noise(frames, 1, scale=80) + noise(385, scale=100)
    samples[:, -1] = np.arange(frames) // 3000 % 2 * 64
    write_spikeglx(folder / f"{RUN}.bin", samples)
    return samples


def read_probe(path):
    return np.fromfile(path, np.int16).reshape(-1, 385)


def test_catgt(tmp_path):
    x = write_probe(tmp_path, 8192)
    sites = "".join(f"(0:{c % 2 * 32}:{c // 2 * 20}:{int(c != 191)})" for c in range(384))
    write_spikeglx(tmp_path / f"{RUN}.bin", x, **{"~snsGeomMap": f"(NP1000,1,0,70){sites}"})
    follow("Coming from CatGT", tmp_path)
    y = read_probe(tmp_path / "run_g0_tcat.imec0.ap.bin")
    assert np.array_equal(y[:, 384], x[:, 384])

    # As CatGT goes about it: a gain and a shift for each frequency, integers, and then the median.
    hertz = np.fft.rfftfreq(len(x), 1 / 30000)[1:, None]
    gain = ((1 + (300 / hertz) ** 24) * (1 + (hertz / 9000) ** 24)) ** -0.5
    shifts = np.exp(-2j * np.pi * hertz / 30000 * (np.arange(384) // 2 % 12 / 13))
    spectra = np.fft.rfft(x[:, :384], axis=0) * np.pad(gain * shifts, [(1, 0), (0, 0)])
    expected = np.trunc(np.fft.irfft(spectra, axis=0))
    used = np.arange(384) != 191
    expected[:, used] -= np.median(expected[:, used], axis=1, keepdims=True)
    assert np.abs(y[:, :384] - expected)[1500:-1500].max() <= 2


def test_spikeinterface(tmp_path):
    si = pytest.importorskip("spikeinterface.core")
    steps = pytest.importorskip("spikeinterface.preprocessing")
    x = write_probe(tmp_path, 6000)
    job = "--design butter --band 300 6000 --pick 0-383 --align-adc --reference median"
    shell(f"firth filter {RUN}.bin out.npy {job}", tmp_path)
    band = steps.bandpass_filter(si.NumpyRecording([x[:, :384].astype(float)], 30000), 300, 6000)
    aligned = steps.phase_shift(band, inter_sample_shift=np.arange(384) // 2 % 12 / 13)
    expected = PROBE_STEP * steps.common_reference(aligned).get_traces()
    assert relative_error(np.load(tmp_path / "out.npy")[1500:-1500], expected[1500:-1500]) < 0.005


def test_lfp(tmp_path):
    x = write_probe(tmp_path, 9001)
    follow("Extracting LFP", tmp_path)
    shell(f"firth filter {RUN}.bin zeros.npy --pick 0-383 --decimate 30 --pad zero", tmp_path)

    def decimated(taps, **padding):
        return signal.resample_poly(x[:, :384].astype(float), 1, 30, window=taps, **padding)

    y = read_probe(tmp_path / "lfp_g0_t0.imec0.ap.bin")
    default, steep = mne_taps(30000, None, 400), mne_taps(30000, None, 300, h_trans_bandwidth=50)
    assert np.abs(y[:, :384] - decimated(default, padtype="antireflect")).max() < 1
    assert np.array_equal(y[:, 384], x[::30, 384])
    assert float(read_meta(tmp_path / "lfp_g0_t0.imec0.ap.meta")["imSampRate"]) == 1000
    expected = PROBE_STEP * decimated(steep, padtype="antireflect")
    assert relative_error(np.load(tmp_path / "lfp.npy"), expected) < 2e-6
    assert relative_error(np.load(tmp_path / "zeros.npy"), PROBE_STEP * decimated(default)) < 2e-6


def test_live(tmp_path):
    x = noise(10_000, 32, scale=100)
    x.tofile(tmp_path / "x.bin")
    ends = "acquire() { dd if=x.bin bs=999 status=none; }; consume() { cat > y.bin; }\n"
    follow("Through a pipe", tmp_path, ends)
    taps = signal.minimum_phase(mne_taps(30000, 300, 6000), half=False)
    y = np.fromfile(tmp_path / "y.bin", np.int16).reshape(x.shape)
    settled = np.outer(signal.lfilter_zi(taps, [1, 0]), x[0])
    assert_within(y, signal.lfilter(taps, [1, 0], x, axis=0, zi=settled)[0], 1)


def test_live_features(tmp_path):
    x = noise(1000, 8, dtype=np.float32)
    x.tofile(tmp_path / "x.bin")
    ends = "acquire() { cat x.bin; }; decide() { cat > y.bin; }\n"
    follow("Features through a pipe", tmp_path, ends)
    power = np.fromfile(tmp_path / "y.bin", np.float32).reshape(-1, 8, 2)
    hertz, density = signal.welch(x[:250].astype(float), 250, nperseg=250, axis=0)
    expected = [
        density[(low <= hertz) & (hertz < high)].sum(0) for low, high in [(8, 12), (13, 30)]
    ]
    assert len(power) == 13
    assert relative_error(power[0].T, np.array(expected)) < 1e-5
