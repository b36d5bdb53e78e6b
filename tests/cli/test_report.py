"""The page of `firth filter --report`."""

import base64
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import edfio
import numpy as np
import pytest
from PIL import Image
from scipy import signal
from spatial_support import CAP, cap_positions, write_electrodes, write_probe
from support import filter_file


class Page(HTMLParser):
    """What a browser would make of a report: its elements, text, table rows and methods."""

    def __init__(self, path):
        super().__init__()
        self.source = path.read_text("utf-8")
        self.tags, self.attributes, self.open = set(), set(), []
        self.text, self.methods, self.rows = "", "", []
        self.feed(self.source)
        assert not self.open
        assert not re.search(r"\b(nan|inf)\b|[ML]-?(nan|inf)", self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)
        if tag != "meta":
            self.open.append((tag, dict(attrs).get("class")))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.text += data
        if self.open and self.open[-1][1] == "methods":
            self.methods += data
        if self.open and self.open[-1][0] in ("td", "th"):
            self.rows[-1][-1] += data

    def channels(self):
        """Each channel's row: name, unit, SD before and after, clipped, NaN before and after."""
        return [row for row in self.rows if len(row) == 7 and row[0] != "Channel"]


def report(folder, source, options, stdin=None):
    target = "out" + Path(source).suffix if source != "-" else "out.bin"
    filter_file(source, target, *options.split(), "--report", "page.html", cwd=folder, input=stdin)
    return Page(folder / "page.html")


def number(text):
    return float(text.replace(",", ""))


def write_edf(path, labels, rates):
    """Each channel is 10 µV RMS at 10 Hz, and 30 µV RMS at 50 Hz, on an offset."""
    signals = []
    for label, rate in zip(labels, rates, strict=True):
        angle = 2 * np.pi * np.arange(120 * rate) / rate
        samples = 100 + np.sqrt(2) * (10 * np.sin(10 * angle) + 30 * np.sin(50 * angle))
        signals.append(
            edfio.EdfSignal(
                samples, rate, label=label, physical_dimension="uV", physical_range=(-400, 600)
            )
        )
    edfio.Edf(signals).write(path)


def test_states_what_was_done_in_physical_units(tmp_path):
    write_edf(tmp_path / "in.edf", ["Fz", "Cz", "Status"], [500] * 3)
    page = report(tmp_path, "in.edf", "--band 1 80 --notch 50 --decimate 2")
    assert page.methods.startswith(
        "Signals sampled at 500 Hz were band-pass filtered (1–80 Hz) and notch filtered (50 Hz) "
        "with a zero-phase FIR filter of 4,951 taps (Hamming-windowed sinc, designed as in "
        "MNE-Python; transition widths 1 and 20 Hz, and 0.5 Hz at each notch; −6 dB at 0.502"
    )
    assert "downsampled to 250 Hz" in page.methods
    assert ["Copied unfiltered", "Status"] in page.rows
    assert [row[0] for row in page.channels()] == ["Fz", "Cz"]
    for _, unit, before, after, *counts in page.channels():
        assert (unit, counts) == ("uV", ["0"] * 3)
        assert number(before) == pytest.approx(np.hypot(10, 30), rel=0.01)
        assert number(after) == pytest.approx(10, rel=0.02)
    for title in [
        "Magnitude",
        "Group delay",
        "Impulse response",
        "Spectra",
        "Fz, before",
        "Cz, after",
    ]:
        assert title in page.text


def test_does_not_call_lopsided_taps_zero_phase(tmp_path):
    write_edf(tmp_path / "in.edf", ["Fz"], [250])
    np.save(tmp_path / "taps.npy", [0.6, 0.3, 0.1])
    page = report(tmp_path, "in.edf", "--taps taps.npy --phase zero")
    assert "non-causal FIR filter of 3 taps" in page.methods
    assert "lines up" not in page.text


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    labels = ["<script>x()//", '"><img src=x>', "</svg>&amp;", "{0} %s"]
    write_edf(tmp_path / "a&b'.edf", labels, [250] * 4)
    page = report(tmp_path, "a&b'.edf", "--lowpass 30")
    assert [row[0] for row in page.channels()] == labels
    assert all(f"{label}, after" in page.text for label in labels)
    assert ["Input", "a&b'.edf"] in page.rows
    assert not page.tags & {"script", "img", "link", "iframe", "object", "image", "use"}
    assert not page.attributes & {"src", "href", "xlink:href"}
    assert "url(" not in page.source and "@import" not in page.source


@pytest.mark.parametrize("absolute", [False, True])
def test_names_no_folder_even_in_its_warnings(tmp_path, absolute):
    (tmp_path / "Doe_Jane/1951").mkdir(parents=True)
    source = tmp_path / "Doe_Jane/1951/in.edf"
    write_edf(source, ["Fz"], [250])
    source.write_bytes(source.read_bytes()[:-10])
    page = report(tmp_path, source if absolute else source.relative_to(tmp_path), "--lowpass 30")
    assert "in.edf: " in page.text
    assert not re.search(f"Doe_Jane|1951/|{tmp_path.name}", page.source)


def test_each_rate_has_its_own_sections(tmp_path):
    write_edf(tmp_path / "in.edf", ["fast", "slow"], [500, 125])
    page = report(tmp_path, "in.edf", "--lowpass 20")
    assert "Spectra at 500 Hz" in page.text and "Spectra at 125 Hz" in page.text
    assert "of 331 taps" in page.methods and "of 83 taps" in page.methods


def test_counts_every_clipped_sample_of_384_channels(tmp_path):
    x = np.random.default_rng(0).integers(-100, 100, (20_000, 384), dtype=np.int16)
    x[:, 200] = 32_000 * (1 - 2 * (np.arange(len(x)) // 500 % 2))
    x.tofile(tmp_path / "in.bin")
    taps = signal.firwin(101, 0.1)
    np.save(tmp_path / "taps.npy", taps)
    layout = "--channels 384 --dtype int16 --rate 30000 --out-dtype int16"
    page = report(tmp_path, "in.bin", f"{layout} --taps taps.npy")
    exact = np.round(signal.lfilter(taps, 1, x[:, 200]))
    clipped = np.count_nonzero((exact > 32767) | (exact < -32768))
    flagged, *rows = page.channels()
    assert [number(row[4]) for row in rows] == [
        clipped * (channel == 200) for channel in range(384)
    ]
    assert clipped > 0 and flagged == rows[200] and f"{clipped:,} samples clipped" in page.text
    assert "causal FIR filter of 101 taps" in page.methods and "delay 1.667 ms" in page.methods
    assert len(page.source) < 600_000


def test_counts_nan_in_a_pipe_of_unknown_rate(tmp_path):
    x = np.random.default_rng(0).standard_normal((50_000, 3)).astype(np.float32)
    x[30_000, 1] = np.nan
    x[:, 2] = 0
    np.save(tmp_path / "taps.npy", signal.firwin(31, 0.2))
    page = report(tmp_path, "-", "--channels 3 --dtype float32 --taps taps.npy", x.tobytes())
    assert [row[5:] for row in page.channels()] == [["0", "0"], ["1", "31"], ["0", "0"]]
    assert "cycles/sample" in page.text and "Hz" not in page.text


@pytest.mark.parametrize("frames", [1, 2, 40])
@pytest.mark.parametrize("value", [0, np.nan, 1e300])
def test_survives_recordings_with_nothing_to_show(tmp_path, frames, value):
    np.save(tmp_path / "in.npy", value * np.random.default_rng(0).standard_normal((frames, 30)))
    page = report(
        tmp_path, "in.npy", "--layout interleaved --rate 100 --decimate 3 --reference mean"
    )
    assert "re-referenced to the common mean of 30 channels" in page.methods


def test_missing_samples_are_not_taken_for_values(tmp_path):
    x = np.random.default_rng(0).integers(-100, 100, 3000, dtype=np.int16)
    expected = np.delete(x, range(1500, 1600)).std()
    x[1500:1600] = -32768
    x.tofile(tmp_path / "in.dat")
    (tmp_path / "in.hea").write_text("in 1 250\nin.dat 16 1\n")
    np.save(tmp_path / "taps.npy", [1.0])
    (row,) = report(tmp_path, "in.hea", "--taps taps.npy").channels()
    assert [number(cell) for cell in row[2:]] == pytest.approx([expected] * 2 + [0, 100, 100], 0.01)


def half_gain_points(page):
    """Those of each whole response."""
    lists = re.findall(r"The gain of .*?−6 dB at (.*?) Hz", page.text)
    return [[float(point) for point in re.split(", | and ", points)] for points in lists]


def crossings(frequencies, gain):
    return list(frequencies[np.flatnonzero(np.diff(abs(gain) > 0.5))])


def test_the_whole_response_is_that_of_all_the_steps_of_each_channel(tmp_path):
    write_edf(tmp_path / "in.edf", ["Fz", "Cz"], [500] * 2)
    recursive = "--design butter --order 2"
    page = report(
        tmp_path,
        "in.edf",
        f"--highpass 2 {recursive} --then --pick Cz --highpass 3 {recursive} --phase causal "
        "--then --resample 200",
    )
    at = np.geomspace(0.1, 250, 20_000)
    first, second = (
        signal.sosfreqz(signal.butter(2, cut, "high", fs=500, output="sos"), at, fs=500)[1]
        for cut in (2, 3)
    )
    resampler = signal.freqz(signal.firwin(101, 0.2, window=("kaiser", 5)), 1, at, fs=1000)[1]
    assert half_gain_points(page) == [
        pytest.approx(crossings(at, gain * first**2 * resampler), rel=0.005) for gain in (1, second)
    ]
    assert "Whole response of Fz" in page.text and "Whole response of Cz" in page.text
    assert "Group delay, forward and backward" in page.text and " taps" not in page.text


@pytest.mark.parametrize("nose", ["x", "y"])
def test_maps_bad_electrodes_with_the_nose_up(tmp_path, nose):
    write_edf(tmp_path / "in.edf", CAP, [125] * len(CAP))
    cap = cap_positions()
    if nose == "x":
        cap = {name: (y, -x, z) for name, (x, y, z) in cap.items()}
    write_electrodes(cap, tmp_path / "cap.tsv")
    page = report(tmp_path, "in.edf", "--bad T7 --positions cap.tsv --interpolate")
    assert page.methods.startswith("1 channel was treated as bad: T7 (chosen by hand). Signals")
    assert ["T7", "listed: the job names it as bad", "interpolated"] in page.rows
    head = page.source.split("The bad channels on the scalp")[1].split("</svg>")[0]
    labels = re.findall(r'<text x="(\S+)" y="(\S+)"[^>]*>(\w+)</text>', head)
    x, y = ({label[2]: float(label[axis]) for label in labels} for axis in (0, 1))
    assert x["T7"] < x["C3"] < x["Cz"] < x["C4"] < x["T8"]
    assert y["Fp1"] < y["Fz"] < y["Cz"] < y["Pz"] < y["O1"]
    assert "image" not in page.tags


def test_lists_bad_channels_that_have_no_positions(tmp_path):
    write_edf(tmp_path / "in.edf", ["<b>", "Cz"], [125] * 2)
    page = report(tmp_path, "in.edf", "--lowpass 30 --bad <b>")
    assert ["<b>", "listed: the job names it as bad", "still bad"] in page.rows
    assert "There is no map" in page.text and "Whole response" not in page.text


def test_pictures_a_probe_by_depth_before_and_after(tmp_path):
    positions, _ = write_probe(32, path=tmp_path / "probe.json")
    by_depth = np.lexsort(positions.T)
    wave = np.sin(2 * np.pi * np.arange(9000) / 98)
    x = np.tile(wave[:, None], 32).astype(np.float32)
    x[:, by_depth[5]] = 0
    x[:, by_depth[20]] *= -1
    x.tofile(tmp_path / "in.bin")
    layout = "--channels 32 --dtype float32 --rate 30000 --positions probe.json"
    page = report(
        tmp_path, "in.bin", f"{layout} --bad {by_depth[5]} --lowpass 5000 --reference median"
    )
    assert "The bad channels on the probe" in page.text
    before, after = (
        np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"), int)[::-1]
        for data in re.findall(r'href="data:image/bmp;base64,([^"]*)"', page.source)
    )
    start = round(30000 * float(re.search(r"Time \(ms\) from (\S+) s", page.text)[1]))
    redness = before[..., 0] - before[..., 2]
    for row, sign in [(0, 1), (20, -1), (31, 1)]:
        assert sign * np.corrcoef(redness[row], wave[start:][: redness.shape[1]])[0, 1] > 0.99
    assert list(np.flatnonzero((before == 255).all(axis=(1, 2)))) == [5]
    assert list(np.flatnonzero((after < 255).any(axis=(1, 2)))) == [20]
