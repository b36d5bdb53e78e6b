"""Every public recording: unchanged through the taps [1] and right in another reader after real
filtering, or refused for a reason that the table of formats lists."""

import json
import re
import shutil
from pathlib import Path

import mne
import numpy as np
import pytest
import wfdb
from neo.rawio import OpenEphysBinaryRawIO
from neo.rawio.spikeglxrawio import read_meta_file
from recording_support import TAPS, contents, require_wav, save_ephys_times, wav_chunks
from scipy.io import wavfile
from support import (
    CORPUS,
    ROOT,
    as_json,
    assert_within,
    causal,
    filter_file,
    noise,
    read_edf,
    read_meta,
    refused,
    save_taps,
    treated,
)

pytestmark = pytest.mark.usefixtures("workspace")

# A pattern of names: the format's row in the table, and words of both that row and the message.
REFUSED = {
    "edf/SC4001EC-Hypnogram.edf": ("EDF", "no signal channel"),
    "npy/test_arr_in.npy": ("NumPy", "dimensions"),
}

# Their outputs are stored in another way, and test_wfdb_storage.py has them.
STORED_ANEW = {"310derive.hea", "mixedsignals.hea", "test01_00s_skewframe.hea"}

# Rounding to a count, and float32 arithmetic on top of it.
HALF_A_COUNT = 0.52


def unchanged(source, out, *options):
    return filter_file(source, out, "--taps", save_taps([1]), *options)


def filtered(source, out, *options):
    return filter_file(source, out, "--taps", save_taps(TAPS), *options)


def mne_edf(path, labels):
    """In the file's own units. MNE resamples mixed rates, so it is shown only one."""
    signals = read_edf(path).signals
    others = [each.label for each in signals if each.label not in labels]
    read = mne.io.read_raw_bdf if path.suffix == ".bdf" else mne.io.read_raw_edf
    raw = read(path, exclude=others, stim_channel=None, encoding="latin1", verbose="error")
    kept = [each for each in signals if each.label in labels]
    volts = [{"uV": 1e-6, "µV": 1e-6, "mV": 1e-3}.get(each.unit, 1) for each in kept]
    return raw.get_data().T / volts, np.abs([each.step for each in kept])


def check_edf(source):
    channels = as_json("info", source)["channels"]
    before = read_edf(source)
    for rate in {each["rate"] for each in channels if each["kind"] == "signal"}:
        picked = [
            i for i, each in enumerate(channels) if (each["kind"], each["rate"]) == ("signal", rate)
        ]
        options = "--pick", ",".join(map(str, picked)), "--force"
        same, out = Path("same" + source.suffix), Path("out" + source.suffix)
        unchanged(source, same, *options)
        after = read_edf(same)
        assert after.fixed == before.fixed
        for old, new in zip(before.signals, after.signals, strict=True):
            assert np.array_equal(new.stored, old.stored)
            ignored = {"stored": None, "prefilter": None}
            assert vars(new) | ignored == vars(old) | ignored

        filtered(source, out, *options)
        labels = {before.signals[i].label for i in picked}
        y, steps = mne_edf(out, labels)
        assert_within(y / steps, causal(TAPS, mne_edf(source, labels)[0]) / steps, 0.6)


def check_brainvision(source):
    files = [Path(each) for each in as_json("info", source)["files"]]
    unchanged(source, "same.vhdr")
    assert Path("same.eeg").read_bytes() == files[0].read_bytes()
    for old in files[1:]:
        relinked = old.read_bytes().replace(f"File={files[0].stem}.".encode(), b"File=same.")
        new = Path("same" + old.suffix).read_bytes()
        assert new.startswith(relinked)
        assert re.fullmatch(rb"(\s*firth: .*\s*)?", new[len(relinked) :])

    copied = treated(filtered(source, "out.vhdr"), "copied")
    assert copied in ([], ["ReRef"])  # A temperature.
    old, new = (mne.io.read_raw_brainvision(each, verbose="error") for each in (source, "out.vhdr"))
    assert new.annotations == old.annotations
    steps = np.array([each["cal"] * each["range"] for each in old.info["chs"]])
    starts = re.findall(r"=New Segment,,(\d+)", files[2].read_text("latin-1"))
    segments = np.split(old.get_data().T / steps, [int(each) - 1 for each in starts[1:]])
    expected = np.vstack([causal(TAPS, each) for each in segments])
    if copied:
        expected[:, -1] = np.vstack(segments)[:, -1]
    assert_within(new.get_data().T / steps, expected, HALF_A_COUNT)


def check_wfdb(source):
    files = [Path(each) for each in as_json("info", source)["files"]]
    unchanged(source, "same.hea")
    for old in files:
        if old != source:
            assert Path("same" + old.suffix).read_bytes() == old.read_bytes()
    assert Path("same.atr").exists() == source.with_suffix(".atr").exists()
    names = rf"(?m)^({source.stem}|{files[0].stem})(?=[ .])"
    *lines, note = Path("same.hea").read_text().splitlines()
    assert lines == re.sub(names, "same", source.read_text()).splitlines()
    assert note.startswith("# firth: ")

    filtered(source, "out.hea")
    old, new = wfdb.rdrecord(source.with_suffix("")), wfdb.rdrecord("out")
    gains = np.array(old.adc_gain)
    assert_within(new.p_signal * gains, causal(TAPS, old.p_signal) * gains, HALF_A_COUNT)


def check_wav(source):
    require_wav()
    unchanged(source, "same.wav")
    old, new = wav_chunks(source), wav_chunks("same.wav")
    assert b"firth: " in new.pop(b"INFO")
    for chunks in old, new:
        chunks[b"ds64"] = chunks.get(b"ds64", b"")[8:]  # The note adds to the file's size.
    assert new == old

    filtered(source, "out.wav")
    (rate, x), (new_rate, y) = wavfile.read(source), wavfile.read("out.wav")
    assert (new_rate, y.dtype) == (rate, x.dtype)
    zero = 128 if x.dtype == np.uint8 else 0
    expected = causal(TAPS, x.astype(float) - zero) + zero
    if x.dtype.kind == "f":
        assert_within(y, expected, 10 * np.finfo(x.dtype).eps)
    else:
        step = 256 ** (x.itemsize - len(old[b"data"]) // x.size)  # SciPy shifts 24 bits up.
        limits = np.iinfo(x.dtype)
        expected = np.clip(expected, limits.min, limits.max + 1 - step)
        assert_within(y, expected, HALF_A_COUNT * step)


def check_spikeglx(source):
    old = read_meta(source)
    x = noise(500, int(old["nSavedChans"]), scale=100)
    x.tofile("in.bin")
    shutil.copy(source, "in.meta")
    unchanged("in.meta", "same.bin")
    assert Path("same.bin").read_bytes() == x.tobytes()
    ignored = dict.fromkeys(
        ["fileName", "fileSHA1", "fileSizeBytes", "fileTimeSecs", "firthFilter"]
    )
    assert read_meta("same.meta") | ignored == old | ignored

    filtered("in.bin", "out.bin")
    new = read_meta_file("out.meta")
    assert int(new["fileSizeBytes"]) == Path("out.bin").stat().st_size
    y = np.fromfile("out.bin", np.int16).reshape(-1, int(new["nSavedChans"]))
    analog = x.shape[1] - int(old.get("snsApLfSy", old.get("snsMnMaXaDw")).split(",")[-1])
    assert_within(y[:, :analog], causal(TAPS, x[:, :analog]), HALF_A_COUNT)
    assert np.array_equal(y[:, analog:], x[:, analog:])


def check_open_ephys(source):
    for name, data in contents(source.parent).items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(data)
    header = json.loads(source.read_text())
    (stream,) = header["continuous"]
    folder = Path("in/continuous", stream["folder_name"])
    if not folder.exists():
        folder.mkdir(parents=True)
        save_ephys_times(folder, np.arange(500), stream["sample_rate"])
    x = noise(len(np.load(folder / "timestamps.npy")), stream["num_channels"])
    x.tofile(folder / "continuous.dat")

    unchanged("in/structure.oebin", "same")
    old, new = contents("in"), contents("same")
    new_header = json.loads(new.pop("structure.oebin"))
    del old["structure.oebin"], new_header["continuous"][0]["firth_filter"]
    assert (new, new_header) == (old, header)

    filtered("in", "out/experiment1/recording1")
    reader = OpenEphysBinaryRawIO("out")
    reader.parse_header()
    assert_within(reader.get_analogsignal_chunk(stream_index=0), causal(TAPS, x), HALF_A_COUNT)


CHECKS = {
    ".bdf": check_edf,
    ".edf": check_edf,
    ".hea": check_wfdb,
    ".meta": check_spikeglx,
    ".oebin": check_open_ephys,
    ".vhdr": check_brainvision,
    ".wav": check_wav,
}

# In these folders, the files that are not headers belong to one.
HEADERS = {"brainvision": "*.vhdr", "openephys": "*.oebin", "wfdb": "*.hea"}

RECORDINGS = sorted(
    path.relative_to(CORPUS).as_posix()
    for folder in CORPUS.glob("*/")
    if folder.name not in ("mat", "taps")  # test_eeglab.py and test_taps.py read those.
    for path in folder.rglob(HEADERS.get(folder.name, "*.*"))
    if path.name not in STORED_ANEW
)


def refusals_listed_for(name):
    rows = (ROOT / "docs/formats.md").read_text().splitlines()
    return next(row for row in rows if re.match(rf"\| \[?{name}", row)).split("|")[-2]


@pytest.mark.skipif(not RECORDINGS, reason=f"the public recordings are not in {CORPUS}")
@pytest.mark.parametrize("name", RECORDINGS)
def test_recording(name):
    source = CORPUS / name
    for pattern, (row, words) in REFUSED.items():
        if Path(name).match(pattern):
            refused(source, "out" + source.suffix, "--taps", save_taps([1]), saying=words)
            assert words.lower() in refusals_listed_for(row).lower()
            return
    CHECKS[source.suffix](source)
