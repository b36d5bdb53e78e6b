"""Making BrainVision, WFDB, WAV and Open Ephys recordings without firth's help."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import wfdb
from scipy import signal
from support import Signal, run

# Not symmetric, and with little gain at 0 Hz, so that a wrong order, offset or scale shows.
TAPS = signal.firwin(21, [0.1, 0.4], pass_zero=False) * np.linspace(0.8, 1.2, 21)
SMOOTH = signal.firwin(21, 0.1)


def write_brainvision(stem, samples, markers=(), names=None, encoding="utf-8", **common):
    """`samples` are frames x channels at 1000 Hz and 0.5 uV. `common` overrides header keys."""
    stem = Path(stem)
    names = names or [f"E{i}" for i in range(samples.shape[1])]
    binary = {"int16": "INT_16", "int32": "INT_32", "float32": "IEEE_FLOAT_32"}[samples.dtype.name]
    binary = common.pop("BinaryFormat", binary)
    links = {"Codepage": "UTF-8"} if encoding == "utf-8" else {}
    links["DataFile"] = f"{stem.name}.eeg"
    common = {
        **links,
        "MarkerFile": f"{stem.name}.vmrk",
        "DataFormat": "BINARY",
        "DataOrientation": "MULTIPLEXED",
        "NumberOfChannels": len(names),
        "SamplingInterval": 1000,
        **common,
    }
    header = [
        "Brain Vision Data Exchange Header File Version 1.0",
        "[Common Infos]",
        *(f"{key}={value}" for key, value in common.items()),
        "[Binary Infos]",
        f"BinaryFormat={binary}",
        "[Channel Infos]",
        *(f"Ch{i + 1}={name},,0.5,µV" for i, name in enumerate(names)),
    ]
    marks = [
        "Brain Vision Data Exchange Marker File, Version 1.0",
        "[Common Infos]",
        *(f"{key}={value}" for key, value in links.items()),
        "[Marker Infos]",
        *(f"Mk{i + 1}={marker}" for i, marker in enumerate(markers)),
    ]
    for extension, lines in (".vhdr", header), (".vmrk", marks):
        stem.with_suffix(extension).write_bytes("\r\n".join([*lines, ""]).encode(encoding))
    vectorized = common["DataOrientation"] == "VECTORIZED"
    (samples.T if vectorized else samples).tofile(stem.with_suffix(".eeg"))
    return stem.with_suffix(".vhdr")


def annotation_channel(onsets, notes=(), frames=100):
    """For EDF+. `notes` are (onset, duration, text), and go into the first record."""
    rows = [f"+{onset}\x14\x14\0" for onset in onsets]
    rows[0] += "".join(f"+{onset}\x15{length}\x14{text}\x14\0" for onset, length, text in notes)
    data = b"".join(row.encode().ljust(2 * frames, b"\0") for row in rows)
    return Signal("EDF Annotations", np.frombuffer(data, "<i2"), "-1", "1", unit="")


def write_wfdb(name, samples, fmt="16", baseline=0, rate=360):
    """At 200 counts a millivolt."""
    count = samples.shape[1]
    wfdb.wrsamp(
        name,
        fs=rate,
        units=["mV"] * count,
        sig_name=[f"lead {i}" for i in range(count)],
        d_signal=samples.astype(int),
        fmt=[fmt] * count,
        adc_gain=[200] * count,
        baseline=[baseline] * count,
    )
    return f"{name}.hea"


def cue_chunks(cues):
    """From (frame, label)."""
    points, labels = struct.pack("<I", len(cues)), b"adtl"
    for number, (frame, label) in enumerate(cues, 1):
        points += struct.pack("<II4sIII", number, frame, b"data", 0, 0, frame)
        labels += chunk(b"labl", struct.pack("<I", number) + label.encode() + b"\0")
    return chunk(b"cue ", points) + chunk(b"LIST", labels)


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def write_wav(path, samples, width=2, rate=8000, before=b"", after=b"", bits=None, tag=1):
    """PCM of `width` bytes, with other chunks around the data."""
    channels = samples.shape[1]
    frame = channels * width
    layout = struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, bits or 8 * width)
    stored = (samples.astype("<i4") + (128 if width == 1 else 0)).reshape(-1, 1).view(np.uint8)
    data = chunk(b"data", stored[:, :width].tobytes())
    Path(path).write_bytes(chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", layout) + before + data + after))
    return path


def wav_chunks(path):
    """Strict: the sizes must add up to the file's."""
    data = Path(path).read_bytes()
    order = ">I" if data[:4] == b"RIFX" else "<I"
    chunks, at = {}, 12
    while at < len(data):
        name, (size,) = data[at : at + 4], struct.unpack_from(order, data, at + 4)
        if name == b"data" and data[:4] == b"RF64":
            (size,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
        body = data[at + 8 : at + 8 + size]
        chunks[body[:4] if name == b"LIST" else name] = body
        at += 8 + size + size % 2
    stated = chunks[b"ds64"][:8] if data[:4] == b"RF64" else data[4:8]
    assert at == len(data) == 8 + int.from_bytes(stated, "big" if order == ">I" else "little")
    return chunks


def require_wav():
    if b"built without libsndfile" in run("info", "none.wav").stderr:
        pytest.skip("firth was built without libsndfile")


def save_ephys_stream(folder, samples, first, rate, old=False):
    folder.mkdir(parents=True)
    samples.tofile(folder / "continuous.dat")
    save_ephys_times(folder, first + np.arange(len(samples)), rate, old)


def save_ephys_times(folder, numbers, rate, old=False):
    """`old` is the layout before version 0.6."""
    names = ("timestamps", "synchronized_timestamps") if old else ("sample_numbers", "timestamps")
    np.save(folder / names[0], np.asarray(numbers, np.int64))
    np.save(folder / names[1], np.asarray(numbers) / rate)


def write_open_ephys(root, streams, first=1001, events=(), old=False):
    """`streams` maps a name to a rate and samples, whose last channel is a sync word."""
    root = Path(root)
    header = {"GUI version": "0.6.7", "continuous": [], "events": [], "spikes": []}
    messages = "Software Time (milliseconds since midnight Jan 1st 1970 UTC): 1743680304611\r\n"
    for name, (rate, samples) in streams.items():
        folder = f"Board-100.{name}/"
        shared = {"sample_rate": float(rate)} | ({} if old else {"stream_name": name})
        labels = [f"CH{i}" for i in range(samples.shape[1] - 1)] + ["CH_SYNC"]
        channels = [{"channel_name": each, "bit_volts": 0.195, "units": "uV"} for each in labels]
        header["continuous"].append(
            {"folder_name": folder, **shared, "num_channels": len(labels), "channels": channels}
        )
        header["events"].append({"folder_name": folder + "TTL/", "channel_name": name, **shared})
        save_ephys_stream(root / "continuous" / folder, samples, first, rate, old)
        ttl = root / "events" / folder / "TTL"
        ttl.mkdir(parents=True)
        save_ephys_times(ttl, first + np.array(events, int), rate, old)
        np.save(ttl / "states.npy", np.resize(np.int16([1, -1]), len(events)))
        messages += (
            f"Processor: Board Id: 100 subProcessor: 0 start time: {first}@{rate}Hz\r\n"
            if old
            else f"Start Time for Board (100) - {name} @ {rate} Hz: {first}\r\n"
        )
    (root / "structure.oebin").write_text(json.dumps(header, indent=2))
    (root / "sync_messages.txt").write_bytes(messages.encode())
    return root


def contents(folder):
    """Every file under a folder, by its name from there."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
