"""`firth design` against MNE, SciPy and EEGLAB's rules."""

import math
import xml.etree.ElementTree as ET

import mne
import numpy as np
import pytest
import support
from scipy import signal

RATES = [100, 128, 250, 256, 500, 512.5, 600.614990234375, 1000, 1024, 2048, 5000, 30000.390639481]
BANDS = [(1, 40), (0.5, 45), (8, 12), (13, 30), (0.3, None), (20, None), (None, 4), (None, 49)]
BANDS += [(2.5, 35), (None, 30), (70, 150), (300, 6000), (300, None), (None, 400)]
GRID = [
    (rate, *band) for rate in RATES for band in BANDS if max(band[0] or 0, band[1] or 0) < rate / 2
]


def run(*arguments):
    return support.run("design", *arguments, text=True)


@pytest.fixture
def design(tmp_path):
    """Gives the taps and the figures for a rate and some options."""

    def call(rate, *options):
        figures = support.as_json(
            "design", "--rate", rate, *options, "-o", tmp_path / "taps.npy", "--force"
        )
        return np.load(tmp_path / "taps.npy"), figures

    return call


def cutoffs(low, high):
    if low and high:
        return ["--band", low, high]
    return ["--highpass", low] if low else ["--lowpass", high]


def mne_taps(rate, low, high, **options):
    return mne.filter.create_filter(None, rate, low, high, verbose="error", **options)


def mne_notch_taps(rate, frequencies, **options):
    """MNE does not hand these out, so they are read off an impulse."""
    impulse = signal.unit_impulse(int(40 * rate) | 1, "mid")
    return mne.filter.notch_filter(impulse, rate, frequencies, verbose="error", **options)


def assert_same(taps, expected, note=""):
    np.testing.assert_allclose(taps, expected, rtol=0, atol=1e-12, err_msg=str(note))


def centred(taps, length):
    return np.pad(taps, (length - len(taps)) // 2)


def gain_db(taps, rate, frequencies):
    return 20 * np.log10(np.abs(signal.freqz(taps, worN=frequencies, fs=rate)[1]) + 1e-300)


def test_mne_over_a_grid_of_rates_and_bands(design):
    assert len(GRID) >= 100
    for rate, low, high in GRID:
        taps, _ = design(rate, *cutoffs(low, high))
        assert_same(taps, mne_taps(rate, low, high), (rate, low, high))


@pytest.mark.parametrize(
    ("options", "low", "high", "settings"),
    [
        ("--band 0 40", None, 40, {}),
        ("--highpass 1 --lowpass 40", 1, 40, {}),
        ("--band 4 40 --window hann", 4, 40, {"fir_window": "hann"}),
        ("--band 4 40 --window blackman", 4, 40, {"fir_window": "blackman"}),
        ("--band 4 40 --transition 3", 4, 40, {"l_trans_bandwidth": 3, "h_trans_bandwidth": 3}),
        ("--band 4 40 --transition 4,1", 4, 40, {"l_trans_bandwidth": 4, "h_trans_bandwidth": 1}),
        ("--lowpass 40 --length 500", None, 40, {"filter_length": 500}),
        ("--bandstop 30 100", 100, 30, {}),
        (
            "--bandstop 45 55 --transition 1,3",
            55,
            45,
            {"h_trans_bandwidth": 1, "l_trans_bandwidth": 3},
        ),
        # MNE refuses this band with its own widths.
        ("--bandstop 45 55", 55, 45, {"h_trans_bandwidth": 2, "l_trans_bandwidth": 2}),
    ],
)
def test_mne_settings(design, options, low, high, settings):
    for rate in [250, 512.5, 1000]:
        assert_same(design(rate, *options.split())[0], mne_taps(rate, low, high, **settings), rate)


@pytest.mark.parametrize("rate", [256, 512.5, 1000])
@pytest.mark.parametrize("frequencies", [[50], [60, 120], [100, 16.7, 50]])
def test_mne_notches(design, rate, frequencies):
    listed = ",".join(map(str, frequencies))
    for options, settings in [([], {}), (["--transition", 2], {"trans_bandwidth": 4})]:
        expected = mne_notch_taps(rate, frequencies, **settings)
        assert_same(centred(design(rate, "--notch", listed, *options)[0], len(expected)), expected)


def test_a_band_and_notches_are_one_after_the_other(design):
    taps, figures = design(500, "--band", 1, 70, "--notch", "50,100")
    expected = signal.fftconvolve(mne_notch_taps(500, [50, 100]), mne_taps(500, 1, 70), "same")
    assert_same(centred(taps, len(expected)), expected)
    assert np.array_equal(taps, taps[::-1])
    np.testing.assert_allclose(figures["pass_bands_hz"], [[1, 49.375], [50.625, 70]])
    np.testing.assert_allclose(figures["stop_bands_hz"], [[0, 0], [49.875, 50.125], [87.5, 250]])


def eeglab_taps(rate, low, high, *, stop=False, order=None):
    """The rules of pop_eegfiltnew, on SciPy's low-pass."""
    if stop:
        room = lowest = (high - low) / 2
    else:
        room = min(low or math.inf, rate / 2 - high if high else math.inf)
        lowest = low or high
    order = order or 2 * math.ceil(3.3 / (min(max(lowest / 4, 2), room) / rate) / 2)
    half_width = 3.3 * rate / order / 2
    everything = signal.unit_impulse(order + 1, "mid")

    def below(frequency):
        return signal.firwin(order + 1, frequency, window="hamming", fs=rate)

    if stop:
        return below(low + half_width) + everything - below(high - half_width)
    upper = below(high + half_width) if high else everything
    return upper - below(low - half_width) if low else upper


def test_eeglab_over_the_grid(design):
    for rate, low, high in GRID:
        taps, _ = design(rate, *cutoffs(low, high), "--design", "eeglab")
        assert_same(taps, eeglab_taps(rate, low, high), (rate, low, high))


def test_eeglab_settings(design):
    def taps(options):
        return design(250, "--design", "eeglab", *options.split())[0]

    assert len(taps("--band 1 40")) == 827
    assert_same(taps("--band 1 40 --length 501"), eeglab_taps(250, 1, 40, order=500))
    assert_same(taps("--lowpass 40 --transition 4"), eeglab_taps(250, None, 40, order=208))
    assert_same(taps("--bandstop 45 55"), eeglab_taps(250, 45, 55, stop=True))
    assert_same(taps("--bandstop 20 80"), eeglab_taps(250, 20, 80, stop=True))
    assert_same(taps("--notch 50"), eeglab_taps(250, 49.375, 50.625, stop=True))


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize(
    ("rate", "options", "order", "edges", "kind"),
    [
        (30000, "--band 300 6000", 5, [300, 6000], "bandpass"),
        (30000, "--highpass 300 --order 3", 3, 300, "highpass"),
        (30000, "--band 300 9000 --order 12", 12, [300, 9000], "bandpass"),
        (1000, "--band 0.5 40 --order 4", 4, [0.5, 40], "bandpass"),
        (1000, "--highpass 0.1 --order 2", 2, 0.1, "highpass"),
        (1000, "--band 10 11 --order 2", 2, [10, 11], "bandpass"),
        (1000, "--lowpass 250 --order 1", 1, 250, "lowpass"),
        (1000, "--lowpass 495 --order 32", 32, 495, "lowpass"),
        (1000, "--lowpass 2", 5, 2, "lowpass"),
        (1000, "--bandstop 45 55", 5, [45, 55], "bandstop"),
        (250, "--notch 50", 5, [49.375, 50.625], "bandstop"),
    ],
)
def test_butter_is_sosfiltfilt(design, rate, options, order, edges, kind, offset):
    taps, figures = design(rate, "--design", "butter", *options.split())
    x = np.random.default_rng(0).standard_normal(5 * len(taps) + 20_000) + offset
    expected = signal.sosfiltfilt(signal.butter(order, edges, kind, fs=rate, output="sos"), x)
    inner = slice(2 * len(taps), -2 * len(taps))
    error = (signal.fftconvolve(x, taps, "same") - expected)[inner]
    # An offset that is passed would make any error look small, so it is left out of the norm.
    assert np.sqrt(np.mean(error**2)) < 1e-4 * np.std(expected[inner])
    np.testing.assert_allclose(figures["minus_6_db_hz"], np.atleast_1d(edges), rtol=1e-3)
    assert figures["attenuation_db"] > min(20 * np.log10(1 + 4.0**order) - 0.5, 60)


@pytest.mark.parametrize(
    ("rate", "low", "high", "order"),
    [(30000, 300, 9000, 12), (30000, 300, None, 3), (2500, 0.5, 300, 12), (2500, None, 1000, 2)],
)
def test_catgt_has_the_gain_of_two_analogue_butterworth_filters(design, rate, low, high, order):
    taps, _ = design(rate, *cutoffs(low, high), "--design", "catgt", "--order", order)
    frequencies = np.fft.rfftfreq(1 << 20, 1 / rate)[1:]
    expected = np.ones(len(frequencies))
    for edge, kind in (low, "highpass"), (high, "lowpass"):
        if edge:
            analogue = signal.butter(order, edge, kind, analog=True, output="zpk")
            expected *= abs(signal.freqs_zpk(*analogue, frequencies)[1])
    support.assert_within(abs(np.fft.rfft(taps, 1 << 20))[1:], expected, 1e-4)
    assert np.array_equal(taps, taps[::-1])


def test_decimation_adds_mnes_low_pass_only_where_it_is_needed(design):
    low_pass = mne_taps(1000, None, 40, h_trans_bandwidth=10)
    assert_same(design(1000, "--decimate", 10)[0], low_pass)
    assert_same(design(1000, "--decimate", 10, "--band", 2, 30)[0], mne_taps(1000, 2, 30))
    taps, figures = design(1000, "--decimate", 10, "--highpass", 2)
    assert_same(taps, np.convolve(mne_taps(1000, 2, None), low_pass))
    assert figures["pass_bands_hz"] == [[2, 40]]


@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (250, "--band 1 40"),
        (1000, "--band 0.1 40"),
        (1000, "--highpass 1"),
        (1000, "--lowpass 200"),
        (500, "--band 1 100 --notch 50"),
        (30000, "--band 300 6000 --design eeglab"),
        (30000, "--band 0.5 300"),
    ],
)
def test_minimum_phase_keeps_the_magnitude(design, rate, options):
    linear, stated = design(rate, *options.split())
    taps, figures = design(rate, *options.split(), "--phase", "minimum")
    size = 1 << (8 * len(taps)).bit_length()
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    ratio = np.abs(np.fft.rfft(taps, size)) / (np.abs(np.fft.rfft(linear, size)) + 1e-300)
    for low, high in stated["pass_bands_hz"]:
        passed = ratio[(frequencies >= low) & (frequencies <= high)]
        assert np.abs(20 * np.log10(passed)).max() < 0.01
    assert len(taps) == len(linear)
    assert abs(taps.sum()) == pytest.approx(abs(linear.sum()), abs=1e-12)
    assert figures["attenuation_db"] > min(stated["attenuation_db"], 100) - 1
    assert not figures["linear_phase"] and figures["delay_samples"] < stated["delay_samples"] / 2


def test_minimum_phase_is_what_scipy_tends_to(design):
    taps, _ = design(250, "--band", 1, 40, "--phase", "minimum")
    # The method is exact only in the limit of a fine grid, and SciPy's default one is 1e-3 off.
    expected = signal.minimum_phase(mne_taps(250, 1, 40), half=False, n_fft=1 << 22)
    assert support.relative_error(taps, expected) < 1e-3


def test_millions_of_taps(design):
    taps, figures = design(30000, "--band", 0.05, 300, "--notch", 50)
    assert len(taps) == 1_980_001 + 198_001 - 1
    assert len(figures["minus_6_db_hz"]) == 4
    for frequency in figures["minus_6_db_hz"]:
        gain = taps @ np.exp(-2j * np.pi * frequency / 30000 * np.arange(len(taps)))
        assert abs(gain) == pytest.approx(0.5, abs=1e-5)


def test_figures_are_those_of_freqz(design):
    taps, figures = design(1000, "--band", 1, 40)
    assert figures["length"] == 3301
    assert (figures["delay_samples"], figures["delay_seconds"]) == (1650, 1.65)
    assert figures["linear_phase"]
    assert np.round(figures["minus_6_db_hz"], 1).tolist() == [0.5, 45]
    np.testing.assert_allclose(gain_db(taps, 1000, figures["minus_6_db_hz"]), -6.0206, atol=1e-4)
    assert (figures["pass_bands_hz"], figures["stop_bands_hz"]) == ([[1, 40]], [[0, 0], [50, 500]])
    ripple = np.abs(gain_db(taps, 1000, np.linspace(1, 40, 8000))).max()
    assert figures["ripple_db"] == pytest.approx(ripple, rel=1e-3)
    leak = gain_db(taps, 1000, np.linspace(50, 500, 20_000)).max()
    assert figures["attenuation_db"] == pytest.approx(-leak, abs=0.01)

    text = run("--rate", 1000, "--band", 1, 40).stdout
    for part in ["3301 taps", f"{ripple:.3g} dB in 1-40 Hz", f"{-leak:.1f} dB", "1650 samples"]:
        assert part in text


def test_given_taps_are_measured_from_ripple_to_ripple(design, tmp_path):
    given = signal.remez(60, [0, 100, 150, 500], [1, 0], fs=1000)
    np.save(tmp_path / "given.npy", given)
    _, figures = design(1000, "--taps", tmp_path / "given.npy")
    assert figures["delay_samples"] == 29.5
    ripple = np.abs(gain_db(given, 1000, np.linspace(0, 100, 2000))).max()
    assert figures["ripple_db"] == pytest.approx(ripple, rel=0.02)
    leak = gain_db(given, 1000, np.linspace(150, 500, 5000)).max()
    assert figures["attenuation_db"] == pytest.approx(-leak, abs=0.1)

    np.save(tmp_path / "given.npy", 32768 * given)
    taps, figures = design(1000, "--taps", tmp_path / "given.npy", "--phase", "minimum")
    assert figures["gain"] == pytest.approx(32768, rel=0.01)
    expected = 32768 * signal.minimum_phase(given, half=False, n_fft=1 << 20)
    assert support.relative_error(taps, expected) < 1e-2


def test_fixed_point_taps_are_converted_with_their_scale(design, tmp_path):
    words = tmp_path / "words.coe"
    words.write_text("Radix = 16; Coefficient_Width = 16; CoefData = 0002, fff8, 000c;")
    assert "--taps-scale" in run("--rate", 1000, "--taps", words).stderr
    taps, _ = design(1000, "--taps", words, "--taps-scale", 0.25)
    assert taps.tolist() == [0.5, -2, 3]
    assert run("--rate", 1000, "--lowpass", 40, "--taps-scale", 2).returncode == 2


def test_saved_text_keeps_every_digit(design, tmp_path):
    taps, _ = design(250, "--lowpass", 40)
    for name in ["taps.txt", "taps.csv"]:
        assert run("--rate", 250, "--lowpass", 40, "-o", tmp_path / name).returncode == 0
        assert np.array_equal(np.loadtxt(tmp_path / name, delimiter=","), taps)
    piped = run("--rate", 250, "--lowpass", 40, "-o", "-")
    assert np.array_equal(np.loadtxt(piped.stdout.splitlines()), taps)
    assert "83 taps" in piped.stderr


@pytest.mark.parametrize(
    "options",
    ["--band 1 40 --notch 50", "--highpass 100 --phase minimum", "--bandstop 45 55 --design butter"]
    + [f"--taps {taps}" for taps in ["1", "0,0,0", "1,-1", "1e300,1e300", "1e-300,0", "3,1,4,1,5"]],
)
def test_plot_is_well_formed(tmp_path, options):
    options = options.split()
    if options[0] == "--taps":
        np.save(tmp_path / "given.npy", [float(tap) for tap in options[1].split(",")])
        options[1] = tmp_path / "given.npy"
    result = run("--rate", 1000, *options, "--plot", tmp_path / "plot.svg")
    assert result.returncode == 0, result.stderr
    text = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    words = " ".join(ET.fromstring(text).itertext())
    assert all(title in words for title in ["Magnitude", "Group delay", "Impulse response"])
    assert "nan" not in text + result.stdout and "inf" not in text + result.stdout
    assert len(text) < 150_000


@pytest.mark.parametrize("name", ["taps.mat", "taps.H5", "taps.bin", "taps.json"])
def test_text_is_not_saved_under_another_formats_name(tmp_path, name):
    files = "-o", tmp_path / name, "--plot", tmp_path / "plot.svg"
    result = run("--rate", 250, "--lowpass", 40, *files)
    assert result.returncode == 1 and "use .txt, .csv or .npy" in result.stderr
    assert not any(tmp_path.iterdir())


def test_nothing_is_replaced_unasked(tmp_path):
    taps, plot = tmp_path / "taps.txt", tmp_path / "plot.svg"
    both = ["--rate", 250, "--lowpass", 40, "-o", taps, "--plot", plot]
    for kept in [taps, plot]:
        kept.write_text("1\n")
        result = run(*both)
        assert result.returncode == 1 and "--force" in result.stderr
        assert list(tmp_path.iterdir()) == [kept] and kept.read_text() == "1\n"
        kept.unlink()

    taps.write_text("1\n2\n")
    assert (
        run("--rate", 250, "--taps", taps, "--phase", "minimum", "-o", taps, "--force").returncode
        == 1
    )
    assert taps.read_text() == "1\n2\n"
    assert run(*both, "--force").returncode == 0
    assert len(np.loadtxt(taps)) == 83


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--band 1 40", 2, "--rate"),
        ("--rate 0 --band 1 40", 2, "--rate"),
        ("--rate 250", 2, "cut-offs"),
        ("--rate 250 --band 40 1", 2, "band-stop"),
        ("--rate 250 --highpass -1", 2, "above 0 Hz"),
        ("--rate 250 --band 1 40 --lowpass 30", 2, "both edges"),
        ("--rate 250 --notch 50,51", 2, "the one at 50 Hz"),
        ("--rate 250 --notch 0.3", 2, "reaches 0 Hz"),
        ("--rate 250 --lowpass 40 --order 4", 2, "only the butter"),
        ("--rate 250 --lowpass 40 --transition 1,2", 2, "takes one"),
        ("--rate 250 --lowpass 40 --design butter --window hann", 2, "no window"),
        ("--rate 250 --lowpass 40 --design butter --phase minimum", 2, "zero-phase only"),
        ("--rate 250 --lowpass 40 --design butter --order 33", 2, "from 1 to 32"),
        ("--rate 250 --lowpass 40 --design eeglab --length 99 --transition 5", 2, "only one"),
        ("--rate 250 --band 1 125", 1, "Nyquist frequency, 125 Hz"),
        ("--rate 250 --notch 50,150", 1, "Nyquist frequency, 125 Hz"),
        ("--rate 250 --highpass 1 --transition 2", 1, "below 0 Hz"),
        ("--rate 250 --bandstop 45 55 --transition 6", 1, "overlaps"),
        ("--rate 250 --band 1 40 --length 101", 1, "needs 825 taps"),
        ("--rate 250 --band 1 40 --length 101 --design eeglab", 1, "needs 415 taps"),
        ("--rate 30000 --highpass 0.01", 1, "9,900,000 taps, past the limit of 4,194,304"),
        ("--rate 30000 --highpass 1e-5 --design butter", 1, "past the limit"),
        ("--rate 250 --lowpass 40 --plot plot.png", 1, ".svg"),
    ],
)
def test_refusals_name_their_cause(tmp_path, options, status, cause):
    result = run(*options.split(), "-o", tmp_path / "taps.txt")
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_wider_transition_is_advised_only_where_it_fits():
    short = "--rate", 1000, "--length", 101
    assert "32.8 Hz or more" in run(*short, "--lowpass", 40).stderr
    assert run(*short, "--band", 1, 40).stderr.endswith("give a greater length\n")
