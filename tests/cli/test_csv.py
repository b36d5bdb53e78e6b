"""Text tables as recordings."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    as_json,
    causal,
    filter_file,
    measured,
    noise,
    refused,
    relative_error,
    save_taps,
    treated,
    warned,
)

pytestmark = pytest.mark.usefixtures("workspace")

TAPS = [0.5, 0.25, -0.125]
SAMPLES = np.round(noise(40, 2, dtype=float), 2)
TIMES = np.arange(40) / 250


def table(head="time,Fz,Cz\n", row="{t:.3f},{a},{b}\n", tail=""):
    rows = zip(range(40), TIMES, *SAMPLES.T, strict=True)
    return head + "".join(row.format(n=n, t=t, ms=4 * n, a=a, b=b) for n, t, a, b in rows) + tail


def german(text):
    return text.translate(str.maketrans(",.", ";,"))


def saved(text, name="in.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def rows_of(name, **options):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **options))


def channels_of(name, *options):
    return as_json("info", name, *options)["channels"]


# Each holds SAMPLES at 250 Hz, as Fz and Cz.
WAYS = {
    "plain": table(),
    "crlf": table().replace("\n", "\r\n"),
    "old-mac": table().replace("\n", "\r"),
    "no-last-newline": table().rstrip(),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table("Zeit\tFz (\u00b5V)\tCz\r\n", "{t:.3f}\t{a}\t{b}\r\n").encode("utf-16"),
    "utf-16-big": ("\ufeff" + table()).encode("utf-16-be"),
    "latin-1": table("M\u00fcller\ntime,Fz [\u00b5V],Cz\n").encode("latin-1"),
    "semicolons": table().replace(",", ";"),
    "decimal-commas": german(table()),
    "quoted-decimal-commas": german(table(row='"{t:.3f}","{a}","{b}"\n')).replace(";", ","),
    "thousands": table(row='{t:.3f},"{a:,}","{b:,}"\n'),
    "sep-line": "sep=|\n" + table().replace(",", "|"),
    "padded": table("time, Fz, Cz\n", "{t:.3f}, {a:9}, {b:9} \n"),
    "spaces": table("# time Fz Cz\n", " {t:.3e}  {a:.6e}  {b:.6e}\n"),
    "titles": table('Subject 12,,\nRate,250,\n"Recorded 1.2.2020, room 5"\n,,\ntime,Fz,Cz\n'),
    "units-row": table("Time,Fz,Cz\nms,uV,uV\n", "{ms},{a},{b}\n"),
    "unit-in-name": table("time_ms,Fz,Cz\n", "{ms},{a},{b}\n"),
    "camel-case": table("SampleIndex,UnixTimeMs,Fz,Cz\n", "{n},1600000000{ms:03},{a},{b}\n"),
    "physionet": table(
        "'Elapsed time','Fz','Cz'\n'hh:mm:ss.mmm','mV','mV'\n", "'0:{t:06.3f}',{a},{b}\n"
    ),
    "blank-rows": table("\n\ntime,Fz,Cz\n\n", "{t:.3f},{a},{b}\n\n,,\n"),
    "comments": table("% made by hand\ntime,Fz,Cz\n", "{t:.3f},{a},{b}\n# note\n"),
    "trailing-separator": table("time,Fz,Cz,\n", "{t:.3f},{a},{b},\n"),
    "row-numbers": table(",time,Fz,Cz\n", "{n},{t:.3f},{a},{b}\n"),
    "time-last": table("Fz,Cz,t\n", "{a},{b},{t:.3f}\n"),
    "time-of-day": table("when,Fz,Cz\n", "2020-01-31 12:00:{t:06.3f},{a},{b}\n"),
    "text-column": table("time,Fz,note,Cz\n", '{t:.3f},{a},"eyes, open\n""yes""",{b}\n'),
    "footer": table(tail="\nEnd of data\n"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_as_people_save_it(way):
    name = saved(WAYS[way])
    assert [(c["name"], c["rate"]) for c in channels_of(name)] == [("Fz", 250), ("Cz", 250)]
    filter_file(name, "out.npy", "--taps", save_taps(TAPS))
    assert relative_error(np.load("out.npy"), causal(TAPS, SAMPLES)) < 1e-13

    filter_file(name, "out.csv", "--taps", "taps.txt")
    assert channels_of("out.csv") == channels_of(name)
    filter_file("out.csv", "again.npy", "--taps", save_taps([1]))
    assert relative_error(np.load("again.npy"), causal(TAPS, SAMPLES)) < 1e-13


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_one_tap_gives_the_file_back(encoding):
    head = "M\u00fcller;;;\r\nZeit;Fz;Trigger;Notiz\r\ns;\u00b5V;;\r\n"
    rows = '0,000;1,5;00;\r\n0,004;;01;"a; b"\r\n0,008;-0,25;00;\r\n'
    source = saved((head + rows).encode(encoding), "IN.CSV")
    summary = filter_file(source, "out.csv", "--taps", save_taps([1]))
    assert Path("out.csv").read_bytes() == Path(source).read_bytes()
    assert treated(summary, "copied") == ["Trigger"]
    assert channels_of(source)[0]["unit"] == "\u00b5V"


def test_the_extension_picks_the_separator():
    filter_file(saved(table()), "out.tsv", "--taps", save_taps(TAPS))
    cells = np.loadtxt("out.tsv", delimiter="\t", skiprows=1)
    assert np.array_equal(cells[:, 0], TIMES)
    assert relative_error(cells[:, 1:], causal(TAPS, SAMPLES)) < 1e-13
    filter_file("out.tsv", "picked.csv", "--taps", save_taps([1]), "--pick", "Cz")
    assert np.array_equal(np.loadtxt("picked.csv", delimiter=",", skiprows=1), cells[:, [0, 2]])

    np.save("in.npy", SAMPLES)
    filter_file("in.npy", "array.tsv", "--taps", "taps.txt")
    assert np.array_equal(np.loadtxt("array.tsv", delimiter="\t", skiprows=1), SAMPLES)


def test_tables_without_names():
    taps = ["--taps", save_taps(TAPS), "--force"]
    for text in (table("", "{a},{b}\n"), table("Run 3\n", "{a},{b}\n"), table("")):
        summary = filter_file(saved(text), "out.npy", *taps)
        assert relative_error(np.load("out.npy"), causal(TAPS, SAMPLES)) < 1e-13
        assert treated(summary, "filtered") == ["ch0", "ch1"]
    assert warned(summary, "taken as the time") and summary["filters"][0]["rate"] == 250

    summary = filter_file(saved(table("0,1,2\n", "{a},{b},{a}\n")), "out.npy", *taps)
    assert warned(summary, "names") and np.load("out.npy").shape == (40, 3)
    refused(saved(table("", "{a},{b}\n")), "no.csv", "--lowpass", 40, saying="--rate")


def test_one_column_of_decimal_commas_or_two_columns():
    taps = ["--taps", save_taps([1]), "--force"]
    refused(saved("1,5\n2,25\n"), "out.npy", *taps, saying="--channels 1")
    for text, options, expected in [
        ("1,5\n2,25\n", ["--channels", 1], [[1.5], [2.25]]),
        ("1,5\n2,25\n", ["--channels", 2], [[1, 5], [2, 25]]),
        ("x\n1,5\n2,25\n", [], [[1.5], [2.25]]),
        ("x,y\n1,5\n2,25\n", [], [[1, 5], [2, 25]]),
        ("1,5\n2,05\n", [], [[1.5], [2.05]]),
        ("1,5\n2,-5\n", [], [[1, 5], [2, -5]]),
    ]:
        filter_file(saved(text), "out.npy", *taps, *options)
        assert np.load("out.npy").tolist() == expected


@pytest.mark.parametrize("spelling", ["", "NaN", "NA", "#N/A"])
def test_a_missing_sample_spoils_only_what_it_reaches(spelling):
    source = saved(table().replace(f",{SAMPLES[10, 0]},", f",{spelling},"))
    filter_file(source, "out.csv", "--taps", save_taps(TAPS))
    cells = np.array(rows_of("out.csv")[1:])[:, 1:]
    missing = cells == spelling
    assert np.argwhere(missing).tolist() == [[10, 0], [11, 0], [12, 0]]
    assert relative_error(cells[~missing].astype(float), causal(TAPS, SAMPLES)[~missing]) < 1e-13


def test_rows_that_may_be_missing_samples_are_named():
    summary = filter_file(saved("a,b\n1.5,2\n,\n3,4\n5\n"), "out.npy", "--taps", save_taps([1]))
    assert warned(summary, "blank rows", "line 3") and warned(summary, "line 5", "missing")
    assert np.array_equal(np.load("out.npy"), [[1.5, 2], [3, 4], [5, np.nan]], equal_nan=True)


@pytest.mark.parametrize(
    ("rate", "form"), [(256, ".3f"), (800, ".3f"), (1000 / 3, ".3f"), (30000, ".6f"), (2000, ".3f")]
)
def test_rounded_times_give_the_true_rate(rate, form):
    source = saved("time,x\n" + "".join(f"{100 + n / rate:{form}},{n % 7}\n" for n in range(3001)))
    summary = filter_file(source, "out.npy", "--taps", save_taps([1]))
    assert summary["filters"][0]["rate"] == pytest.approx(rate, rel=1e-9)
    assert summary["segments"] == 1


def test_a_few_large_times_give_a_round_rate():
    rows = "".join(f"12:00:00.00{4 * n},{n % 2}\n" for n in range(3))
    assert channels_of(saved("time,x\n" + rows))[0]["rate"] == 250


def test_a_rising_first_column_of_unknown_name_is_not_filtered_silently():
    source = saved(table("X_Value,Fz,Cz\n"))
    assert warned(filter_file(source, "out.csv", "--taps", save_taps(TAPS)), "'X_Value'", "--skip")


def test_times_without_a_unit():
    source = saved(table("Time,Fz,Cz\n", "{ms},{a},{b}\n"))
    assert warned(as_json("info", source), "taken as seconds", "0.25 Hz", "--rate")
    assert channels_of(source, "--rate", 250)[0]["rate"] == 250
    refused(source, "out.csv", "--lowpass", 40, "--rate", 300, saying="--rate is 300")


def test_a_temperature_is_not_a_time():
    assert [c["name"] for c in channels_of(saved(table("T,T3\n", "{a},{t}\n")))] == ["T", "T3"]


def test_gaps_are_filtered_apart_and_decimated_with_their_times_and_events():
    times = np.r_[TIMES[:25], 10 + TIMES[:15]]
    events = ["go" if n == 3 else "" for n in range(40)]
    rows = [f"{times[n]:.3f},{SAMPLES[n, 0]},{int(n == 7)},{events[n]}\n" for n in range(40)]
    source = saved("time,Fz,TTL,label\n" + "".join(rows))
    summary = filter_file(source, "out.csv", "--taps", save_taps(TAPS), "--decimate", 2)
    assert summary["segments"] == 2

    time, filtered, trigger, label = np.array(rows_of("out.csv")[1:]).T
    expected = np.r_[causal(TAPS, SAMPLES[:25, 0])[::2], causal(TAPS, SAMPLES[25:, 0])[::2]]
    assert relative_error(filtered.astype(float), expected) < 1e-13
    assert np.allclose(time.astype(float), np.r_[times[:25:2], times[25::2]])
    assert np.flatnonzero(trigger == "1").tolist() == [3]
    assert np.flatnonzero(label == "go").tolist() == [1]


def test_formulas_are_written_as_text():
    head = '=title()\n=1+1,"@a,b",-x,note\n'
    source = saved(table(head, "{a},{b},{a},+cmd|' /C calc'!A0\n"))
    filter_file(source, "out.csv", "--taps", save_taps([1]))
    rows = rows_of("out.csv")
    assert rows[:2] == [["'=title()"], ["'=1+1", "'@a,b", "'-x", "note"]]
    assert rows[2][3] == "'+cmd|' /C calc'!A0"
    assert [c["name"] for c in channels_of("out.csv")] == ["=1+1", "@a,b", "-x"]


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (table().replace(f"{SAMPLES[0, 1]}", "12x"), ["line 2", "'12x'", "'Cz'"]),
        (table().replace(f"{SAMPLES[20, 0]}", "#DIV/0!"), ["line 22", "#DIV/0!"]),
        (table().replace("0.000", "about 0.000"), ["line 2", "about 0.000"]),
        (table("", "{a},{b}\n").replace(f"{SAMPLES[0, 0]}", "#REF!"), ["line 1", "#REF!"]),
        ("x\n#DIV/0!\n0.5\n-2\n", ["line 2", "has text"]),
        (table(tail="0.160,1,2,3\n"), ["line 42", "4 cells"]),
        (table(tail="Total,1,2\n"), ["line 42", "not a time"]),
        (table() + table(), ["line 42", "text"]),
        (table(row="-{t:.3f},{a},{b}\n"), ["'time'", "even steps"]),
        (table(tail='0.160,"1,2\n'), ["line 42", "never closed"]),
        (table().encode("utf-16-le"), "byte order mark"),
        ("a\tb\n1,234\t5,678\n", "thousands"),
        ("time,Fz,Cz\n", "no rows of numbers"),
    ],
    ids=range(13),
)
def test_a_doubtful_table_is_refused(text, saying):
    refused(saved(text), "out.csv", "--taps", save_taps([1]), saying=saying)


def test_memory_does_not_grow_with_the_table():
    samples = noise(1000, 4)
    rows = "".join(",".join(map(str, frame)) + "\n" for frame in samples)
    peaks = []
    for repeats in (600, 2400):
        job = measured("filter", saved("a,b,c,d\n" + rows * repeats), "out.csv", "--force")
        job += ["--taps", save_taps([1, 1]), "--device", "cpu"]
        result = subprocess.run(job, capture_output=True, check=True)
        peaks.append(int(result.stderr.split()[-1]))
    assert peaks[1] < 1.1 * peaks[0]
    lines = Path("out.csv").read_bytes().splitlines()
    assert len(lines) == 2_400_001
    assert np.array_equal(np.loadtxt(lines[-999:], delimiter=","), causal([1, 1], samples)[1:])
