"""SpikeGLX, against SciPy, Neo and SpikeInterface."""

import shutil
from pathlib import Path

import mne
import numpy as np
import pytest
from scipy import signal
from support import (
    as_json,
    assert_within,
    causal,
    corpus,
    filter_file,
    noise,
    read_meta,
    refused,
    relative_error,
    run,
    save_taps,
    treated,
    warned,
    write_spikeglx,
    zero_phase,
)

pytestmark = pytest.mark.usefixtures("workspace")
mne.set_log_level("ERROR")

PROBE_1 = "sample3B_g0_t0.imec1.ap.meta"
PROBE_2 = "NP2_2013_all_channels.imec0.ap.meta"
SUBSET = "NP1_saved_only_subset_of_channels.meta"
HEADERS = [
    PROBE_1,
    PROBE_2,
    SUBSET,
    "sample3A_376_channels.ap.meta",
    "sample3A_g0_t0.imec.ap.meta",
    "sample3B2_exported.imec0.ap.meta",
    "sample3B_catgt.ap.meta",
    "sample3B_g0_t0.imec1.lf.meta",
    "sample3B_g0_t0.nidq.meta",
    "sampleNP2.1_g0_t0.imec.ap.meta",
    "sampleNP2.4_4shanks_appVersion20230905.ap.meta",
    "sampleNP2.4_4shanks_while_acquiring_incomplete.ap.meta",
    "sampleNPultra_g0_t0.imec0.ap.meta",
]


def behind_header(header, path, make_samples):
    """Puts samples, made for its number of channels, behind a public header."""
    Path(path).parent.mkdir(exist_ok=True)
    meta = shutil.copyfile(corpus(f"spikeglx/{header}"), Path(path).with_suffix(".meta"))
    samples = make_samples(int(read_meta(meta)["nSavedChans"]))
    samples.tofile(path)
    return samples


def read_bin(path, channels):
    return np.fromfile(path, np.int16).reshape(-1, channels)


@pytest.mark.parametrize("header", HEADERS)
def test_one_tap_keeps_samples_and_header(header):
    from neo.rawio.spikeglxrawio import extract_stream_info, read_meta_file

    samples = behind_header(header, "in.bin", lambda channels: noise(300, channels))
    summary = filter_file("in.meta", "out.bin", "--taps", save_taps([1]))
    assert Path("out.bin").read_bytes() == samples.tobytes()
    assert len(treated(summary, "copied")) == 1

    before, after = read_meta("in.meta"), read_meta("out.meta")
    rate = float(before.get("imSampRate") or before["niSampRate"])
    assert float(after.pop("fileTimeSecs")) == 300 / rate
    before.pop("fileTimeSecs", None)
    assert after == before | {
        "fileName": str(Path("out.bin").resolve()),
        "fileSHA1": "0",
        "fileSizeBytes": str(samples.nbytes),
        "firthFilter": "firth: given taps, causal",
    }
    text = Path("out.meta").read_bytes()
    crlf = b"\r\n" in Path("in.meta").read_bytes()
    assert text.count(b"\r\n") == (text.count(b"\n") if crlf else 0)

    theirs = extract_stream_info("in.meta", read_meta_file("in.meta"))
    ours = as_json("info", "in.bin")["channels"]
    assert [each["name"] for each in ours] == theirs["channel_names"]
    assert [each["gain"] for each in ours[:-1]] == pytest.approx(theirs["channel_gains"][:-1])
    assert (ours[0]["unit"], ours[0]["rate"]) == (theirs["units"], rate)


def test_band_pass_matches_scipy(device):
    samples = behind_header(PROBE_1, "in.bin", lambda channels: noise(25000, channels))
    filter_file("in.bin", "out.bin", "--band", 300, 6000, "--device", device)
    taps = mne.filter.create_filter(None, 30000.390639481, 300, 6000)
    result = read_bin("out.bin", 385)
    assert_within(result[:, :-1], zero_phase(taps, samples[:, :-1]), 1)
    assert np.array_equal(result[:, -1], samples[:, -1])


def spike_band(channels):
    """Noise of each channel's own and noise that all share, on offsets; and a sync word."""
    both = noise(12000, channels, scale=60, dtype=float) + noise(12000, 1, scale=90, seed=1)
    band = signal.sosfilt(signal.butter(6, 9000, fs=30000, output="sos"), both, axis=0)
    samples = np.round(band + noise(channels, scale=100, seed=2)).astype(np.int16)
    samples[:, -1] = 64 * (np.arange(12000) // 1000 % 2)
    return samples


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("header", [PROBE_1, PROBE_2, SUBSET])
def test_spike_chain_matches_spikeinterface(header, device):
    import spikeinterface.extractors as extractors
    import spikeinterface.preprocessing as preprocessing

    name = Path(read_meta(corpus(f"spikeglx/{header}"))["fileName"]).name
    stream = ".".join(name.split(".")[-3:-1])
    samples = behind_header(header, f"raw/{name}", spike_band)
    chain = extractors.read_spikeglx("raw", stream_id=stream).astype("float32")
    chain = preprocessing.bandpass_filter(chain, freq_min=300, freq_max=6000)
    chain = preprocessing.common_reference(preprocessing.phase_shift(chain), operator="median")
    expected = chain.get_traces() * chain.get_channel_gains()

    job = ["--band", 300, 6000, "--design", "butter", "--align-adc", "--reference", "median"]
    assert not warned(filter_file(f"raw/{name}", "out.npy", *job, "--device", device), "phase")
    result = np.load("out.npy")
    assert relative_error(result[2000:-2000], expected[2000:-2000]) < 0.005

    Path("clean").mkdir()
    filter_file(f"raw/{name}", f"clean/{name}", *job, "--device", device)
    reopened = extractors.read_spikeglx("clean", stream_id=stream)
    assert_within(reopened.get_traces(), result / reopened.get_channel_gains(), 0.51)
    assert np.array_equal(read_bin(f"clean/{name}", samples.shape[1])[:, -1], samples[:, -1])


@pytest.mark.parametrize(
    ("changes", "delays"),
    [
        ({"snsSaveChanSubset": "1,2,23,24,768"}, [0, 1 / 13, 11 / 13, 0]),
        ({"imDatPrb_type": None, "imProbeOpt": 3}, [0, 0, 1 / 13, 1 / 13]),
        (
            {"snsApLfSy": "0,4,1", "snsSaveChanSubset": "385:387,407,768", "imSampRate": 2500},
            [0, 1 / 12, 1 / 12, 11 / 12],
        ),
        (
            {"imDatPrb_type": 24, "acqApLfSy": "384,0,1", "snsSaveChanSubset": "29:32,384"},
            [14 / 16, 15 / 16, 15 / 16, 0],
        ),
        (
            {"imDatPrb_type": 9999, "acqApLfSy": "384,0,1", "~muxTbl": "(2,2)(3 0)(1 2)"},
            [0, 0.5, 0.5, 0],
        ),
    ],
)
def test_alignment_delays_each_channel_by_its_turn(changes, delays):
    # Sampled late, a channel shows what is still to come in the frame's own time.
    frames = np.arange(2000)[:, None]
    samples = np.zeros((2000, 5), np.int16)
    samples[:, :4] = np.round(10000 * np.sin(0.9 * (frames + np.array(delays))))
    source = write_spikeglx("in.bin", samples, **changes)
    assert [each["adc_delay"] for each in as_json("info", source)["channels"]] == [*delays, None]

    assert filter_file(source, "once.bin", "--align-adc")["warnings"] == []
    assert warned(filter_file("once.bin", "twice.bin", "--align-adc"), "already")
    expected = np.tile(10000 * np.sin(0.9 * frames), 4)
    for name in ("once.bin", "twice.bin"):
        assert_within(read_bin(name, 5)[100:-100, :4], expected[100:-100], 2)


@pytest.mark.parametrize("flags", ["-ap", "-ap -no_tshift"])
def test_aligning_after_catgt_gets_a_warning(flags):
    source = write_spikeglx("in.bin", noise(500, 5), catGTCmdline0=f"<CatGT {flags}>")
    assert warned(filter_file(source, "out.npy", "--align-adc"), "CatGT") == (flags == "-ap")


def test_alignment_does_not_hide_that_taps_are_not_linear_phase():
    job = ["--taps", save_taps([3, 2, 1]), "--phase", "zero", "--align-adc"]
    summary = filter_file(write_spikeglx("in.bin", noise(500, 5)), "out.bin", *job)
    assert warned(summary, "not linear-phase")


def test_only_alignment_needs_to_know_the_probe():
    source = write_spikeglx("in.bin", noise(500, 5), imDatPrb_type=9999)
    assert filter_file(source, "out.bin", "--lowpass", 5000)["warnings"] == []
    assert warned(filter_file(source, "out.npy", "--lowpass", 5000), "in counts")
    refused(source, "no.bin", "--align-adc", saying=["known type", "muxTbl"])


@pytest.mark.parametrize(
    ("changes", "copied"),
    [
        ({"snsApLfSy": "2,0,4"}, ["SY0", "SY1", "SY2", "SY3"]),
        ({"snsApLfSy": "6,0,0"}, []),
        ({"snsApLfSy": None, "snsMnMaXaDw": "1,1,2,2", "niSampRate": 25000}, ["XD0", "XD1"]),
        ({"snsApLfSy": None, "snsXaDwSy": "4,1,1", "obSampRate": 30303}, ["XD0", "SY0"]),
    ],
)
def test_digital_words_are_counted_from_the_header(changes, copied):
    samples = noise(500, 6)
    source = write_spikeglx("in.bin", samples, **changes)
    summary = filter_file(source, "out.bin", "--taps", save_taps([0.5, 0.2]))
    assert treated(summary, "copied") == copied
    analog = 6 - len(copied)
    result = read_bin("out.bin", 6)
    assert_within(result[:, :analog], causal([0.5, 0.2], samples[:, :analog]), 0.51)
    assert np.array_equal(result[:, analog:], samples[:, analog:])


def test_reference_allows_for_each_channels_gain():
    gains = np.array([500, 1000, 250, 500])
    table = "(0,384)" + "".join(f"({c} 0 0 {gain} 250 1)" for c, gain in enumerate(gains))
    samples = noise(500, 5)
    source = write_spikeglx("in.bin", samples, **{"~imroTbl": table})
    filter_file(source, "out.bin", "--reference", "mean")
    volts = samples[:, :4] / gains
    expected = (volts - volts.mean(axis=1, keepdims=True)) * gains
    assert_within(read_bin("out.bin", 5)[:, :4], expected, 0.51)


def test_decimation_matches_upfirdn_and_the_header_follows(device):
    samples = noise(400_001, 9)
    samples[:, -1] = 0
    samples[[7, 262_100, 400_000], -1] = 64
    source = write_spikeglx("in.bin", samples, imSampRate=30000.390639481)
    taps = signal.firwin(601, 400, fs=30000)
    job = ["--taps", save_taps(taps), "--decimate", 30, "--device", device]
    filter_file(source, "out.bin", *job, "--phase", "zero", "--pad", "zero")

    result = read_bin("out.bin", 9)
    expected = signal.upfirdn(taps, samples[:, :-1].astype(float), down=30, axis=0)
    assert_within(result[:, :-1], expected[10 : 10 + 13334], 0.51)
    assert list(np.flatnonzero(result[:, -1])) == [0, 262_100 // 30, 13333]
    meta = read_meta("out.meta")
    assert float(meta["imSampRate"]) == 30000.390639481 / 30
    assert float(meta["fileTimeSecs"]) == pytest.approx(13334 * 30 / 30000.390639481)
    assert (meta["firstSample"], meta["fileSizeBytes"]) == ("100", str(result.nbytes))


def test_lost_trigger_changes_are_counted():
    samples = noise(100, 2)
    samples[:, 1] = 0
    samples[[11, 13], 1] = 1
    summary = filter_file(write_spikeglx("in.bin", samples), "out.bin", "--decimate", 10)
    assert summary["channels"][1]["lost_changes"] == 2
    assert warned(summary, "trigger changes", "SY0")


def test_the_size_is_taken_from_the_file():
    samples = noise(500, 5)
    source = write_spikeglx("in.bin", samples, fileSizeBytes=98945268)
    assert warned(filter_file(source, "a.bin", "--lowpass", 5000), "98,945,268")
    assert read_meta("a.meta")["fileSizeBytes"] == "5000"

    Path(source).write_bytes(samples.tobytes()[:-4])
    refused(source, "no.bin", "--lowpass", 5000, saying=["4,996 bytes", "cut off"])

    write_spikeglx(source, samples, fileSizeBytes=None, fileTimeSecs=None, fileSHA1=None)
    Path(source).write_bytes(samples.tobytes()[:-4])
    assert warned(filter_file(source, "b.bin", "--lowpass", 5000), "not finished", "6 bytes")
    assert read_meta("b.meta")["fileSizeBytes"] == "4990" == str(Path("b.bin").stat().st_size)


@pytest.mark.parametrize(
    ("changes", "options", "saying"),
    [
        ({"nSavedChans": 4}, [], "nSavedChans is '4'"),
        ({"snsApLfSy": None}, [], "not a SpikeGLX header"),
        ({"snsApLfSy": "4,x,1"}, [], "snsApLfSy is '4,x,1'"),
        ({"snsApLfSy": "4000000000,0,1"}, [], "65,536"),
        ({"imSampRate": "0"}, [], "imSampRate"),
        ({}, ["--channels", 4], "header says 5"),
        ({}, ["--out-dtype", "float32"], "cannot hold float32"),
    ],
)
def test_wrong_descriptions_are_refused(changes, options, saying):
    source = write_spikeglx("in.bin", noise(500, 5), **changes)
    refused(source, "out.bin", "--lowpass", 5000, *options, saying=saying)


def test_both_files_of_a_pair_are_guarded():
    source = write_spikeglx("in.bin", noise(500, 5))
    job = ["--lowpass", 5000]
    refused(source, "in.meta", *job, "--force", saying="same file")
    refused(source, "in.BIN", *job, "--force", saying="same file as the input in.meta")
    Path("out.meta").write_text("old")
    refused(source, "out.bin", *job, saying="out.meta: already exists")

    Path("out.bin").write_text("old")
    assert filter_file(source, "out.bin", *job, "--force")["files"] == ["out.bin", "out.meta"]
    assert sorted(path.name for path in Path().iterdir()) == [
        "in.bin",
        "in.meta",
        "out.bin",
        "out.meta",
    ]
    assert run("filter", source, "-", *job).stdout == Path("out.bin").read_bytes()

    Path("in.meta").unlink()
    refused(source, "new.bin", *job, saying="no SpikeGLX .meta")
    raw = ["--channels", 5, "--dtype", "int16", "--rate", 30000]
    refused(source, "out.bin", *job, *raw, "--force", saying="belongs to a SpikeGLX recording")


def test_extensions_match_in_any_letter_case():
    samples = noise(500, 5)
    write_spikeglx("in.Bin", samples)
    Path("in.meta").rename("in.Meta")
    for name in "in.Bin", "in.Meta":
        filter_file(name, "out.bin", "--taps", save_taps([1]), "--force")
        assert Path("out.bin").read_bytes() == samples.tobytes()
