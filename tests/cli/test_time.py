"""Cropping and joining recordings, and listing their events and sync edges."""

import csv
from pathlib import Path

import mne
import numpy as np
import pytest
from recording_support import annotation_channel, write_wfdb
from scipy import signal
from support import (
    Signal,
    as_json,
    assert_within,
    causal,
    filter_file,
    noise,
    read_edf,
    read_meta,
    refused,
    relative_error,
    run,
    save_taps,
    warned,
    write_edf,
    write_spikeglx,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")
mne.set_log_level("ERROR")

TAPS = signal.firwin(101, 0.1)
RAW = ("--channels", 3, "--dtype", "float32", "--rate", 1000)


def smoothing():
    return "--taps", save_taps(TAPS), "--phase", "zero"


def copying():
    return "--taps", save_taps([1], "one.txt")


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [
            (float(r["onset"]), float(r["duration"]), r["trial_type"], r["value"]) for r in rows
        ]


def probe_samples(frames):
    """Four sites, and a status word whose bit 6 is high in the second half of each 1000 frames."""
    x = noise(frames, 5, scale=100)
    x[:, 4] = np.where(np.arange(frames) % 1000 >= 500, 64, 0) + np.arange(frames) // 7000 % 2
    return x


def write_probe(path, x, first):
    return write_spikeglx(path, x, firstSample=first, imSampRate=10000)


@pytest.mark.parametrize(
    ("start", "stop"), [(2, 3), (0, 0.004), (None, 1), (0.02, None), (399.9, 500), (1, 398)]
)
@pytest.mark.parametrize("factor", [1, 4])
def test_a_crop_is_that_part_of_the_whole_result(start, stop, factor, device):
    x = noise(400_003, 3, dtype=np.float32)
    x.tofile("in.dat")
    crop = [f"--{name}={at}" for name, at in (("start", start), ("stop", stop)) if at is not None]
    job = (*smoothing(), "--decimate", factor, "--device", device)
    filter_file("in.dat", "out.dat", *RAW, *job, *crop)
    first, end = round(1000 * (start or 0)), round(1000 * (stop or 500))
    result = np.fromfile("out.dat", np.float32).reshape(-1, 3)
    assert relative_error(result, zero_phase(TAPS, x)[first:end:factor]) < 1e-5


def test_a_crop_reads_only_what_it_needs_for_every_output():
    x = noise(400_000, 3, dtype=np.float32)
    np.save("in.npy", x)
    summary = filter_file(
        *("in.npy", "a.npy", "--rate", 1000, "--start", 100, "--stop", 101, *smoothing()),
        *("--also", "b.npy", "--taps", "taps.txt", "--then", "--taps", "taps.txt"),
    )
    assert relative_error(np.load("a.npy"), zero_phase(TAPS, x)[100_000:101_000]) < 1e-5
    assert relative_error(np.load("b.npy"), causal(TAPS, causal(TAPS, x))[100_000:101_000]) < 1e-5
    assert summary["samples"] < 3 * 1500


def test_a_crop_of_edf_keeps_mixed_rates_triggers_and_the_times_of_events():
    status = np.zeros(6000, np.int16)
    status[[500, 2503]] = 1, 2
    signals = [Signal("EEG", noise(6000)), Signal("Resp", noise(600, seed=1))]
    notes = [(3, 0, "early"), (25.5, 0, "within"), (50, 0, "late")]
    source = write_edf(
        "in.edf",
        [*signals, Signal("Status", status), annotation_channel([0, 30], notes)],
        2,
        seconds=30,
        variant="EDF+C",
    )
    filter_file(source, "out.edf", *smoothing(), "--pick", "EEG", "--start", 20, "--stop", 40)
    eeg, resp, codes = read_edf("out.edf").signals[:3]
    assert_within(eeg.physical, zero_phase(TAPS, signals[0].physical)[2000:4000], 0.51 * eeg.step)
    assert np.array_equal(resp.stored, signals[1].stored[200:400])
    assert np.array_equal(codes.stored, status[2000:4000])
    before, after = mne.io.read_raw_edf(source), mne.io.read_raw_edf("out.edf")
    assert [(each["onset"], each["description"]) for each in after.annotations] == [(5.5, "within")]
    assert (after.info["meas_date"] - before.info["meas_date"]).total_seconds() == 20


def test_a_crop_across_a_gap_filters_each_side_apart():
    x = noise(400)
    source = write_edf(
        "in.edf", [Signal("EEG", x), annotation_channel([0, 1, 10, 11])], 4, variant="EDF+D"
    )
    summary = filter_file(source, "out.npy", *smoothing(), "--start", 1.5, "--stop", 10.5)
    values = read_edf(source).signals[0].physical
    expected = [zero_phase(TAPS, values[:200])[150:], zero_phase(TAPS, values[200:])[:50]]
    assert relative_error(np.load("out.npy")[:, 0], np.concatenate(expected)) < 1e-5
    assert summary["segment_starts"] == [{"frame": 0, "onset": 0}, {"frame": 50, "onset": 8.5}]
    refused(
        source, "no.npy", *smoothing(), "--start", 3, "--stop", 9, saying="nothing was recorded"
    )


def test_events_count_from_the_first_frame_of_a_crop_that_is_off_the_new_rate():
    codes = np.zeros(2000, np.int16)
    codes[1200:1300] = 7
    source = write_edf("in.edf", [Signal("EEG", noise(2000)), Signal("Status", codes)], 2)
    job = ("--decimate", 10, "--start", 0.507, "--events", "events.tsv")
    filter_file(source, "out.vhdr", *job)
    assert [row[0] for row in rows_of("events.tsv")] == [0.7, 0.8]
    assert np.flatnonzero(mne.io.read_raw("out.vhdr").get_data()[1])[0] == 70


def test_a_crop_that_starts_within_a_window_keeps_that_one_and_the_last():
    x = noise(8000, 3, dtype=np.float32)
    np.save("in.npy", x)
    windows = ("--every", 10, "--power", "4-8")
    job = ("--rate", 200, "--start", 11, *copying(), "--also", "power.npy", *windows)
    filter_file("in.npy", "out.npy", *job)
    hertz, density = signal.welch(x[2000:].reshape(3, 2000, 3), 200, nperseg=800, axis=1)
    expected = density[:, (hertz >= 4) & (hertz < 8)].sum(axis=1) * hertz[1]
    assert relative_error(np.load("power.npy"), expected) < 1e-5
    assert np.array_equal(np.load("out.npy"), x[2200:])


def test_a_cropped_probe_has_a_true_header():
    x = probe_samples(30_000)
    source = write_probe("in.imec0.ap.bin", x, 1000)
    job = ("--start", 1, "--stop", 1.2, "--sync-edges", "sync.txt")
    filter_file(source, "out.imec0.ap.bin", *copying(), *job)
    assert Path("out.imec0.ap.bin").read_bytes() == x[10_000:12_000].tobytes()
    meta = read_meta("out.imec0.ap.meta")
    assert [meta[key] for key in ("firstSample", "fileSizeBytes")] == ["11000", "20000"]
    assert Path("sync.txt").read_text() == "0.050000\n0.150000\n"


def test_what_cannot_be_cropped_is_refused():
    noise(100, 3, dtype=np.float32).tofile("in.dat")
    job = ("in.dat", "out.dat", *copying())
    refused(*job, *RAW, "--start", 1, saying="the recording ends at 0.1 s")
    refused(*job, *RAW, "--start", 2, "--stop", 1, saying="--stop must be after", status=2)
    refused(*job, *RAW, "--start", -1, saying="--start must be 0 or more", status=2)
    refused(*job, *RAW[:4], "--stop", 1, saying="--stop needs a rate")
    refused("-", *job[1:], *RAW, "--stop", 1, input=bytes(120), saying="not a pipe")
    source = write_wfdb("rec", noise(800, 1))
    refused(source, "out.hea", *copying(), "--stop", 0.5, saying=["cannot crop", ".edf"])


def test_probe_files_are_placed_by_their_first_samples():
    x = probe_samples(40_000)
    parts = {"t0": (0, 10_000), "t2": (9_000, 20_000), "t10": (20_400, 40_000)}
    for name, (first, end) in parts.items():
        write_probe(f"run_g0_{name}.imec0.ap.bin", x[first:end], 777 + first)
    names = sorted(str(path) for path in Path().glob("run*.bin"))
    out = "run_g0_tcat.imec0.ap.bin"
    summary = filter_file(*names, out, "--join", *smoothing(), "--sync-edges", "sync.txt")

    whole = x.astype(float)
    whole[19_999:20_401] = np.rint(np.linspace(x[19_999], x[20_400], 402))
    whole[20_000:20_400, 4] = 0
    result = np.fromfile(out, np.int16).reshape(-1, 5)
    assert_within(result[:, :4], zero_phase(TAPS, whole[:, :4]), 0.6)
    assert np.array_equal(result[:, 4], whole[:, 4])
    meta = read_meta("run_g0_tcat.imec0.ap.meta")
    assert (meta["firstSample"], float(meta["fileTimeSecs"])) == ("777", 4)
    assert_within(np.loadtxt("sync.txt"), 0.05 + 0.1 * np.arange(40), 1e-9)
    assert warned(summary, "400 frames", "t10")

    before = Path(out).read_bytes()
    assert run(*summary["arguments"], "--force").returncode == 0
    assert Path(out).read_bytes() == before


def with_start(path, time):
    data = bytearray(Path(path).read_bytes())
    data[176:184] = time.encode()
    Path(path).write_bytes(data)
    return path


@pytest.mark.parametrize(("clock", "onset"), [("00.00.10", 10), ("00.01.00", 60), ("00.00.00", 10)])
def test_other_files_are_segments_unless_their_clocks_run_on(clock, onset):
    x = noise(2000)
    for name, part in (("a.edf", x[:1000]), ("b.edf", x[1000:])):
        notes = annotation_channel(range(10), [(2, 0, name)])
        write_edf(name, [Signal("EEG", part), notes], 10, variant="EDF+C")
    job = ("--join", *smoothing(), "--events", "events.tsv")
    filter_file("a.edf", with_start("b.edf", clock), "out.edf", *job)
    values = Signal("EEG", x).physical
    pieces = [values] if clock == "00.00.10" else np.split(values, 2)
    result = read_edf("out.edf").signals[0]
    expected = np.concatenate([zero_phase(TAPS, piece) for piece in pieces])
    assert_within(result.physical, expected, 0.51 * result.step)
    assert rows_of("events.tsv") == [(2, 0, "a.edf", "n/a"), (onset + 2, 0, "b.edf", "n/a")]


def test_files_that_cannot_be_joined_are_refused():
    write_edf("a.edf", [Signal("Cz", noise(100))], 1)
    others = {
        "another name": Signal("Pz", noise(100)),
        "another rate": Signal("Cz", noise(200)),
        "another unit or scale": Signal("Cz", noise(100), physical_max="100"),
    }
    for cause, channel in others.items():
        write_edf("b.edf", [channel], 1)
        refused("a.edf", "b.edf", "out.edf", "--join", *copying(), saying=["b.edf", cause])
    refused("a.edf", "a.edf", "out.edf", "--join", *copying(), saying="named twice")

    x = probe_samples(1000)
    probes = write_probe("a.imec0.ap.bin", x, 0), write_probe("b.imec0.ap.bin", x[:10], 50)
    refused("a.edf", probes[0], "out.edf", "--join", *copying(), saying="SpikeGLX")
    refused(*probes, "c.imec0.ap.bin", "--join", *copying(), saying="one lies within the other")
    refused(*probes, "--join", *copying(), saying="already exists")
    write_probe(probes[1], x, 10**9)
    refused(*probes, "c.imec0.ap.bin", "--join", *copying(), saying="over an hour")


@pytest.mark.parametrize("label", ["Status", "STATUS"])
def test_the_table_of_events_has_annotations_and_trigger_changes_in_order(label):
    status = np.full(300, 0x100000)
    status[120:130] += 5
    status[200:] += 0x10000  # A change of the amplifier's state is no event.
    full = {"digital_min": "-8388608", "digital_max": "8388607"}
    source = write_edf(
        "in.bdf", [Signal("Cz", noise(300), **full), Signal(label, status, **full)], 3
    )
    summary = filter_file(source, "out.npy", *copying(), "--events", "events.tsv")
    assert rows_of("events.tsv") == [(1.2, 0, label, "5"), (1.3, 0, label, "0")]
    assert summary["warnings"] == []
    assert not Path("out.npy.events.tsv").exists()

    for table in "bare.npy", "bare.csv":
        assert filter_file(source, table, *copying())["files"] == [table, f"{table}.events.tsv"]
        assert rows_of(f"{table}.events.tsv") == rows_of("events.tsv")
    filter_file(source, "bare.npy", *copying(), "--stop", 1, "--force")
    assert rows_of("bare.npy.events.tsv") == []


@pytest.mark.parametrize("events", [[], [(0.5, 0, "go")]])
def test_a_list_of_events_beside_the_output_goes_only_with_force(events):
    signals = [Signal("Cz", noise(100)), annotation_channel([0], events)]
    source = write_edf("in.edf", signals, 1, variant="EDF+C")
    own = Path("out.npy.events.tsv")
    own.write_text("scored by hand")
    refused(source, "out.npy", *copying(), saying="out.npy.events.tsv: already exists")
    assert own.read_text() == "scored by hand"
    filter_file(source, "out.npy", *copying(), "--force")
    assert (rows_of(own) == [(0.5, 0, "go", "n/a")]) if events else not own.exists()
    listed = run("info", ".", "--rate", 100).stdout.decode()
    assert "out.npy" in listed and "events.tsv" not in listed


def test_convert_joins_and_crops():
    x = noise(200, 2)
    x[:100].tofile("a.dat")
    x[100:].tofile("b.dat")
    raw = ("--channels", 2, "--dtype", "int16", "--rate", 100)
    as_json("convert", "a.dat", "b.dat", "out.npy", *raw, "--join", "--start", 0.5, "--stop", 1.5)
    assert np.array_equal(np.load("out.npy"), x[50:150])


def test_an_events_text_stays_text_in_a_spreadsheet():
    notes = annotation_channel([0], [(0.5, 0, "=1+1\tb")])
    source = write_edf("in.edf", [Signal("Cz", noise(100)), notes], 1, variant="EDF+C")
    filter_file(source, "out.npy", *copying(), "--events", "events.tsv")
    (row,) = [row for row in rows_of("events.tsv") if "1+1" in row[2]]
    assert row[2].startswith("'=1+1") and "\t" not in row[2]


@pytest.mark.parametrize("analog", [False, True])
def test_a_cards_sync_wave_is_where_its_header_says(analog):
    x = np.zeros((3000, 2), np.int16)
    x[1000:2000, 0 if analog else 1] = 20_000 if analog else 1 << 3
    x[2500:, 1] = 1
    x.tofile("in.nidq.bin")
    Path("in.nidq.meta").write_text(
        "typeThis=nidq\nnSavedChans=2\nsnsMnMaXaDw=0,0,1,1\nacqMnMaXaDw=0,0,1,1\nniSampRate=1000\n"
        "niAiRangeMax=5\nsnsSaveChanSubset=all\nsyncSourceIdx=2\nsyncNiThresh=1.1\n"
        f"syncNiChanType={int(analog)}\nsyncNiChan={0 if analog else 3}\n"
    )
    filter_file("in.nidq.bin", "o.nidq.bin", *copying(), "--pick", 0, "--sync-edges", "sync.txt")
    assert Path("sync.txt").read_text() == "1.000000\n"


def test_a_recording_without_a_sync_wave_is_refused():
    source = write_edf("in.edf", [Signal("Cz", noise(100))], 1)
    refused(source, "out.edf", *copying(), "--sync-edges", "sync.txt", saying="needs a sync wave")
