"""Tables as devices and programs write them."""

import json
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from support import (
    as_json,
    causal,
    filter_file,
    noise,
    refused,
    relative_error,
    save_taps,
    treated,
    zero_phase,
)
from table_support import channels_of, events_of, recording, rows_of, saved, timing_of

pytestmark = pytest.mark.usefixtures("workspace")

FRAMES = 1200
A, B = np.round(noise(2, FRAMES, scale=100, dtype=float), 3)
TAPS = [0.5, 0.25, -0.125]


def rows(row, frames=range(FRAMES)):
    return "".join(row(n, A[n], B[n]) + "\n" for n in frames)


def arrival(n, rate, packet):
    """The time at which the packet with frame n came in."""
    return (n // packet + 1) * packet / rate + (n // packet * 7 % 10) / 1000


def clock(seconds):
    return f"10:00:{seconds:06.3f}"


@dataclass
class Form:
    text: str
    rate: float
    signals: list
    events: tuple = ()
    units: tuple = ("", "")


OPENBCI = "%OpenBCI Raw EEG Data\n%Number of channels = 2\n%Sample Rate = 250.0 Hz\n"
LABCHART = (
    "Interval=\t0.01 s\nExcelDateTime=\t4.3749464322749809e+04\t10/11/19 11:08:37.485584\n"
    "TimeFormat=\tStartOfBlock\nDateFormat=\t\nChannelTitle=\tEMG\tFlow\n"
    "Range=\t2.000 mV\t50.0 mmHg\n"
    "UnitName=\t*\tmmHg\nTopValue=\t*\t56.44\nBottomValue=\t*\t-0.09\n"
)
BIOPAC = "run 3.acq\n2 msec/sample\n3 channels\nEMG100C\nmV\nECG100C\nmV\nDigital input\nVolts\n"
BITALINO = {
    "20:16": {"column": ["nSeq", "I1", "O1", "A1", "A2"], "sampling rate": 100, "sync interval": 2}
}

# Each holds A and B.
FORMS = {
    "openbci-4": Form(
        OPENBCI
        + "%Other Columns = EEG data in microvolts, then Accel Data (X, Y, Z)\n"
        + rows(
            lambda n, a, b: (
                f"{n % 256}, {a}, {b}, {clock(arrival(n, 250, 120))}, "
                f"{1.6e12 + 1000 * arrival(n, 250, 120):.0f}"
            )
        ),
        250,
        ["ch1", "ch2"],
    ),
    "openbci-4-in-german": Form(
        OPENBCI
        + rows(
            lambda n, a, b: f"{n % 256}, {a}, {b}, ".replace(".", ",") + clock(arrival(n, 250, 10))
        ),
        250,
        ["ch1", "ch2"],
    ),
    "openbci-5": Form(
        OPENBCI + "Sample Index, EXG Channel 0, EXG Channel 1, Timestamp, Timestamp (Formatted)\n"
        "0.0,0.0,0.0,0.0\n"
        + rows(
            lambda n, a, b: (
                f"{n % 256}.0, {a}, {b}, {1.6 + arrival(n, 250, 10) / 1e9:.13f}E9, "
                f"2020-09-13 {clock(arrival(n, 250, 10))}"
            )
        ),
        250,
        ["EXG Channel 0", "EXG Channel 1"],
    ),
    "brainflow": Form(
        rows(
            lambda n, a, b: "\t".join(
                f"{x:f}"
                for x in (n % 256, a, b, 1.6e9 + arrival(n, 250, 10) + n % 10 * 3e-5, 3 * (n == 77))
            )
        ),
        250,
        ["ch1", "ch2"],
    ),
    "mind-monitor": Form(
        f"TimeStamp,RAW_TP9,RAW_AF7,HeadBandOn,Elements\n"
        f"2020-01-01 {clock(0)},,,,/muse/event/connected\n"
        + rows(
            lambda n, a, b: (
                f"2020-01-01 {clock(arrival(n, 256, 12))},{a},{b},1"
                + (n == 511) * f"\n2020-01-01 {clock(2.01)},,,,/muse/elements/blink"
            )
        ),
        256,
        ["RAW_TP9", "RAW_AF7"],
        ((0, "/muse/event/connected"), (2, "/muse/elements/blink")),
    ),
    "polar": Form(
        "Phone timestamp;sensor timestamp [ns];timestamp [ms];ecg [uV];ecg2 [uV]\n"
        + rows(
            lambda n, a, b: (
                f"2021-05-01T{clock(arrival(n, 130, 73))};"
                f"{599616000000000000 + n * 10**9 // 130};{n / 0.13:.3f};{a};{b}"
            )
        ),
        130,
        ["ecg", "ecg2"],
        units=("uV", "uV"),
    ),
    "labchart": Form(
        LABCHART + rows(lambda n, a, b: f"{n / 100}\t{a}\t{b}" + (n == 201) * "\t#* drug added "),
        100,
        ["EMG", "Flow"],
        ((2.01, "drug added"),),
        ("mV", "mmHg"),
    ),
    "labchart-without-times": Form(
        LABCHART + rows(lambda _, a, b: f"{a}\t{b}"), 100, ["EMG", "Flow"], units=("mV", "mmHg")
    ),
    "biopac": Form(
        BIOPAC
        + f"min\tCH1\tCH2\tCH28\t\n\t{FRAMES}\t{FRAMES}\t{FRAMES}\t\n"
        + rows(lambda n, a, b: f"{n / 30000:g}\t{a}\t{b}\t{5 * (n // 9 % 2)}\t"),
        500,
        ["CH1", "CH2"],
        units=("mV", "mV"),
    ),
    "biopac-without-times": Form(
        BIOPAC
        + f"CH1,CH2,CH28,\n{FRAMES},{FRAMES},{FRAMES},\n"
        + rows(lambda n, a, b: f"{a},{b},{5 * (n // 9 % 2)},"),
        500,
        ["CH1", "CH2"],
        units=("mV", "mV"),
    ),
    "biopac-5": Form(
        BIOPAC
        + "milliSec,CH1,CH2,CH28,\n"
        + f",{FRAMES} samples" * 3
        + ",\n"
        + rows(lambda n, a, b: f"{2 * n},{a},{b},0,"),
        500,
        ["CH1", "CH2"],
        units=("mV", "mV"),
    ),
    "vicon": Form(
        "\ufeffDevices\n1000\n,,EMG - Voltage,\nFrame,Sub Frame,1,2\n,,V,V\n"
        + rows(lambda n, a, b: f"{n // 10 + 1},{n % 10},{a},{b}")
        + "\n",
        1000,
        ["1", "2"],
        units=("V", "V"),
    ),
    "trigno-discover": Form(
        "Application:, Trigno Discover (2.1.0.7)\nCollection Length (seconds):, 0.56\n"
        "Avanti Sensor 0 (89542), , Avanti Sensor 3 (89563)\n"
        "sensor mode: 40, , sensor mode: 40\n"
        "EMG 1 Time Series (s), EMG 1 (mV), EMG 2 Time Series (s), EMG 2 (mV)\n"
        ", 2148.1481 Hz, , 2148.1481 Hz\n, 0.000465517 s, , 0.000465517 s\n"
        + rows(lambda n, a, b: f"{n / 2148.1481:.7f}, {a}, {n / 2148.1481:.7f}, {b}"),
        2148.1481,
        ["EMG 1", "EMG 2"],
        units=("mV", "mV"),
    ),
    "bitalino": Form(
        f"# OpenSignals Text File Format\n# {json.dumps(BITALINO)}\n# EndOfHeader\n"
        + rows(lambda n, a, b: f"{n % 16}\t{n // 7 % 2}\t0\t{a}\t{b}\t"),
        100,
        ["A1", "A2"],
    ),
    "emotiv": Form(
        "title:P9, start timestamp:1600000000.0, sampling rate:eeg_128;pow_8, samples:1200\n"
        "Timestamp,EEG.Counter,EEG.Interpolated,EEG.AF3,EEG.F7,MarkerValueInt,POW.AF3.Theta\n"
        + rows(
            lambda n, a, b: (
                f"{1.6e9 + n / 128.04:f},{n % 128:f},0,{a},{b},"
                f"{'22' * (n == 64)},{a if n % 16 == 0 else ''}"
            )
        ),
        128,
        ["EEG.AF3", "EEG.F7"],
        ((0.5, "22"),),
    ),
    "openvibe": Form(
        "Time:512Hz,Epoch,C3,C4,Event Id,Comment\n"
        + rows(lambda n, a, b: f"{n / 512:.10f},{n // 32},{a},{b},{'769' * (n == 256)},"),
        512,
        ["C3", "C4"],
        ((0.5, "769"),),
    ),
    "empatica": Form(
        "1600000000.000000, 1600000000.000000\n32.000000, 32.000000\n"
        + rows(lambda _, a, b: f"{a},{b}"),
        32,
        ["ch0", "ch1"],
    ),
    "signals-named-like-counters": Form(
        "time (s),sample,Real-time ECG\n" + rows(lambda n, a, b: f"{n / 125},{a},{b}"),
        125,
        ["sample", "Real-time ECG"],
    ),
    "pandas": Form(
        pd.DataFrame(
            {"Fz": A, "Cz": B}, pd.date_range("2020-12-31 23:59:58", periods=FRAMES, freq="4ms")
        ).to_csv(),
        250,
        ["Fz", "Cz"],
    ),
    "pandas-durations": Form(
        pd.DataFrame(
            {"Fz": A, "Cz": B}, pd.timedelta_range(0, periods=FRAMES, freq="4ms")
        ).to_csv(),
        250,
        ["Fz", "Cz"],
    ),
    "excel": Form(
        "\ufeffMessung 3;;\r\n;;\r\nZeit [ms];Fz [\u00b5V];Cz [\u00b5V]\r\n"
        + rows(lambda n, a, b: f"{4 * n};{a};{b}\r".replace(".", ","))
        + ";;\r\n",
        250,
        ["Fz", "Cz"],
        units=("\u00b5V", "\u00b5V"),
    ),
}


def signals_of(name):
    return [each for each in channels_of(name) if each["kind"] == "signal"]


@pytest.mark.parametrize("name", FORMS)
def test_a_form_is_read(name):
    form = FORMS[name]
    source = saved(form.text, "in.txt")
    assert [(each["name"], each["unit"], each["rate"]) for each in signals_of(source)] == [
        (*each, form.rate) for each in zip(form.signals, form.units, strict=True)
    ]
    assert events_of(source) == list(form.events)
    assert filter_file(source, "out.npy", "--taps", save_taps(TAPS))["segments"] == 1
    assert relative_error(np.load("out.npy"), causal(TAPS, np.c_[A, B])) < 1e-13


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("picked", [False, True])
def test_a_form_is_written_with_its_new_rate(name, picked):
    form = FORMS[name]
    names = form.signals[picked:]
    options = [
        "--taps",
        save_taps(TAPS),
        "--decimate",
        3,
        *(["--pick", names[0]] if picked else []),
    ]
    filter_file(saved(form.text, "in.txt"), "out.txt", *options)

    summary = filter_file("out.txt", "again.npy", "--taps", save_taps([1]))
    assert summary["filters"][0]["rate"] == pytest.approx(form.rate / 3, rel=2e-3)
    assert summary["segments"] == 1 and not any("title" in each for each in summary["warnings"])
    assert relative_error(np.load("again.npy"), causal(TAPS, np.c_[A, B])[::3, picked:]) < 1e-13
    if not picked:
        assert treated(summary, "filtered") == names
        assert [text for _, text in events_of("out.txt")] == [text for _, text in form.events]


@pytest.mark.parametrize("name", ["labchart", "labchart-without-times", "openbci-4"])
def test_a_repeated_title_starts_a_segment(name):
    filter_file(saved(2 * FORMS[name].text, "in.txt"), "out.txt", "--taps", save_taps(TAPS))
    assert filter_file("out.txt", "again.npy", "--taps", save_taps([1]))["segments"] == 2
    assert relative_error(np.load("again.npy"), np.tile(causal(TAPS, np.c_[A, B]), (2, 1))) < 1e-13


def test_blocks_of_two_rates_and_two_tables_are_refused():
    text = FORMS["labchart-without-times"].text
    job = ["out.txt", "--taps", save_taps([1])]
    refused(saved(text + text.replace("0.01 s", "0.02 s")), *job, saying=["line 1210", "rate"])
    second = "Trajectories\n100\n,,LASI,\nFrame,Sub Frame,X,Y\n,,mm,mm\n1,0,5.5,6.5\n"
    refused(saved(FORMS["vicon"].text + second), *job, saying=["line 1210", "file of its own"])


@pytest.mark.parametrize(
    ("title", "mark"),
    [
        ('Device,"Watch5,4"\nSample Rate,512.844 hertz\n\n\nLead,Lead I\nUnit,\u00b5V\n\n', "."),
        (
            "Softwareversion,2\nMessrate,512,844 Hertz\n\n\n"
            "Ableitung,Ableitung I\nEinheit,\u00b5V\n\n",
            ",",
        ),
    ],
)
def test_a_watch(title, mark):
    source = saved(title + rows(lambda _, a, __: f"{a:.3f}".replace(".", mark)))
    summary = filter_file(source, "out.npy", "--taps", save_taps([1]))
    assert summary["filters"][0]["rate"] == 512.844
    assert np.array_equal(np.load("out.npy").ravel(), A)


def low_pass(x, rate):
    return zero_phase(mne.filter.create_filter(None, rate, None, 20, verbose="error"), x)


@pytest.mark.parametrize("padding", [",", "0,0", None])
@pytest.mark.parametrize("decimate", [1, 2])
def test_each_time_column_has_its_own_rate(padding, decimate):
    def row(n, a, b):
        if padding is None:
            return f"{a},{b if n < 181 else ''}"
        return f"{n / 1000},{a}," + (f"{n / 150:.7g},{b}" if n < 181 else padding)

    head = "EMG,ACC\n1000 Hz,150 Hz\n" if padding is None else "X[s],EMG,X[s],ACC\n"
    filter_file(saved(head + rows(row)), "out.csv", "--lowpass", 20, "--decimate", decimate)
    before, after = (
        np.genfromtxt(name, delimiter=",", skip_header=head.count("\n"))
        for name in ("in.csv", "out.csv")
    )
    fast, slow = (0, 1) if padding is None else (1, 3)
    expected = before[::decimate].copy()
    expected[:, fast] = low_pass(A, 1000)[::decimate]
    expected[: -(-181 // decimate), slow] = low_pass(B[:181], 150)[::decimate]
    assert np.allclose(after, expected, rtol=0, atol=1e-9, equal_nan=True)
    assert [each["rate"] * decimate for each in channels_of("out.csv")] == [1000, 150]


EXG = [
    f"{kind} Channel {i}" for kind, n in [("EXG", 8), ("Accel", 3), ("Analog", 3)] for i in range(n)
]
MUSE = ["TP9", "AF7", "AF8", "TP10", "Right AUX"]


@pytest.mark.parametrize(
    ("name", "rate", "signals", "title_rows", "separator"),
    [
        (
            "csv/openbci_v6.txt",
            250,
            dict(zip([*range(1, 12), 19, 20, 21], EXG, strict=True)),
            5,
            ",",
        ),
        ("csv/opensignals.txt", 1000, {5: "A2"}, 3, "\t"),
        *((f"muse_ssvep/run{i}.csv", 256, dict(enumerate(MUSE, 1)), 1, ",") for i in range(1, 7)),
    ],
)
def test_a_public_table(name, rate, signals, title_rows, separator):
    source, out = recording(name), Path(name).name
    summary = filter_file(source, out, "--lowpass", 20)
    assert (summary["filters"][0]["rate"], summary["segments"], summary["warnings"]) == (
        rate,
        1,
        [],
    )
    assert treated(summary, "filtered") == list(signals.values())
    before, after = (
        np.array(rows_of(each, delimiter=separator)[title_rows:]) for each in (source, out)
    )
    columns = list(signals)
    assert np.array_equal(np.delete(after, columns, 1), np.delete(before, columns, 1))
    assert (
        relative_error(
            after[:, columns].astype(float), low_pass(before[:, columns].astype(float), rate)
        )
        < 1e-12
    )


@pytest.mark.parametrize("factor", [3, 4, 6, 8])
def test_a_public_table_is_still_one_segment_after_decimation(factor):
    filter_file(recording("muse_ssvep/run2.csv"), "out.csv", "--decimate", factor)
    given = ["--rate", 256 / factor] if factor > 5 else []
    rate, firsts, _ = timing_of("out.csv", *given)
    assert rate == pytest.approx(256 / factor, rel=5e-4) and firsts == [0]


def test_a_reference_leaves_out_the_other_sensors_of_a_public_table():
    summary = filter_file(recording("csv/openbci_v6.txt"), "out.txt", "--reference", "mean")
    assert [each["name"] for each in summary["channels"] if each["referenced"]] == EXG[:8]


def test_the_markers_of_a_public_table():
    source = recording("muse_ssvep/run1.csv")
    markers = np.loadtxt(source, delimiter=",", skiprows=1)[:, -1]
    assert events_of(source) == [
        (round(n / 256, 6), f"{markers[n]:.0f}") for n in np.flatnonzero(markers)
    ]
    assert [each["type"] for each in channels_of(source)][:4] == 4 * ["eeg"]


def test_a_public_table_of_two_rates():
    source = recording("csv/delsys.csv")
    channels = as_json("info", source)["channels"]
    assert [(each["rate"], each["unit"]) for each in channels] == 2 * [
        (1259.259, "V"),
        *3 * [(148.1481, "g")],
        *3 * [(148.1481, "\u00b0/s")],
    ]
    assert filter_file(source, "out.csv", "--lowpass", 20)["segments"] == 1
    before, after = (
        np.genfromtxt(each, delimiter=",", skip_header=18) for each in (source, "out.csv")
    )
    for i, channel in enumerate(channels):
        column = before[:, 2 * i + 1]
        column[~np.isnan(column)] = low_pass(column[~np.isnan(column)], channel["rate"])
    assert np.allclose(after, before, rtol=0, atol=1e-9, equal_nan=True)
