"""WAV in and out. SciPy reads the results, and says what they should be."""

import struct
from pathlib import Path

import numpy as np
import pytest
from recording_support import SMOOTH, TAPS, chunk, cue_chunks, require_wav, wav_chunks, write_wav
from scipy.io import wavfile
from support import (
    as_json,
    assert_within,
    causal,
    corpus,
    filter_file,
    noise,
    refused,
    save_taps,
    warned,
)


@pytest.fixture(autouse=True)
def with_wav(workspace):
    require_wav()


def read(path, width):
    y = wavfile.read(path)[1].astype(float)
    return {1: y - 128, 3: y / 256}.get(width, y)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_each_width_keeps_its_samples_and_is_never_clipped(width):
    full = 2 ** (8 * width - 1)
    x = np.random.default_rng(0).integers(-full, full, (5001, 3))
    source = write_wav("in.WAV", x, width)
    refused(source, "out.Wav", "--taps", save_taps(2 * TAPS), saying=["clipped", "--out-dtype"])
    gentle = TAPS / np.abs(TAPS).sum()
    filter_file(source, "out.Wav", "--taps", save_taps(gentle))
    assert_within(read("out.Wav", width), causal(gentle, x), 0.52)

    filter_file("in.WAV", "out.npy", "--taps", save_taps([1]))
    assert np.array_equal(np.load("out.npy"), x / full)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32", "float64"])
def test_another_sample_type_keeps_full_scale(width, dtype):
    full = 2 ** (8 * width - 1)
    x = np.random.default_rng(0).integers(-full, full, (2001, 2))
    options = "--taps", save_taps(2 * TAPS), "--out-dtype", dtype
    summary = filter_file(write_wav("in.wav", x, width), "out.wav", *options)
    y, exact = wavfile.read("out.wav")[1], causal(2 * TAPS, x) / full
    assert y.dtype == dtype and np.abs(exact).max() > 1
    if y.dtype.kind == "f":
        assert_within(y, exact, 1e-6)
        assert wav_chunks("out.wav")[b"fact"] == struct.pack("<I", 2001)
    else:
        top = np.iinfo(dtype).max + 1
        assert_within(y, np.clip(exact * top, -top, top - 1), 0.52)
        assert summary["clipped"] == ((exact * top < -top - 0.5) | (exact * top > top - 0.5)).sum()


def test_an_extensible_format_changes_its_type_too():
    source = corpus("wav/test-48000Hz-2ch-64bit-float-le-wavex.wav")
    filter_file(source, "out.wav", "--taps", save_taps([1]), "--out-dtype", "int16")
    assert_within(wavfile.read("out.wav")[1], wavfile.read(source)[1] * 32768, 0.5)


def test_chunks_go_along_and_follow_decimation():
    def cue(frame):
        return struct.pack("<III4sIII", 1, 1, frame, b"data", 0, 0, frame)

    def region(frames):
        return b"adtl" + chunk(b"ltxt", struct.pack("<II4s8x", 1, frames, b"rgn "))

    def broadcast(frames):
        return bytes(338) + struct.pack("<Q", frames) + bytes(256)

    x = noise(1000, 2)
    before = chunk(b"bext", broadcast(8 << 32)) + chunk(b"odd ", b"abc")
    tags = b"INFO" + chunk(b"IART", b"lab\0") + chunk(b"ICMT", b"rat 7\0")
    after = chunk(b"cue ", cue(403)) + chunk(b"LIST", region(80)) + chunk(b"LIST", tags)
    after += chunk(b"iXML", b"<SPEED><FILE_SAMPLE_RATE>8000</FILE_SAMPLE_RATE></SPEED>")
    write_wav("in.wav", x, before=before + chunk(b"fact", struct.pack("<I", 1000)), after=after)
    summary = filter_file("in.wav", "out.wav", "--taps", save_taps(SMOOTH), "--decimate", 4)
    chunks = wav_chunks("out.wav")
    assert list(chunks) == list(wav_chunks("in.wav"))
    assert struct.unpack_from("<II", chunks[b"fmt "], 4) == (2000, 8000)
    assert (chunks[b"odd "], chunks[b"fact"]) == (b"abc", struct.pack("<I", 250))
    assert (chunks[b"cue "], chunks[b"adtl"]) == (cue(101), region(20))
    assert chunks[b"iXML"] == b"<SPEED><FILE_SAMPLE_RATE>2000</FILE_SAMPLE_RATE></SPEED>"
    assert chunks[b"bext"] == broadcast(2 << 32)
    comment = f"rat 7; firth: {summary['description']}\0".encode()
    assert chunks[b"INFO"] == b"INFO" + chunk(b"IART", b"lab\0") + chunk(b"ICMT", comment)
    assert_within(np.frombuffer(chunks[b"data"], "<i2"), causal(SMOOTH, x)[::4].ravel(), 0.51)


def test_a_header_of_12_bits_says_16_once_they_are_used():
    write_wav("in.wav", noise(100, 2, scale=100) * 16, bits=12)
    for name, taps, bits in ("same.wav", [1], 12), ("out.wav", TAPS, 16):
        filter_file("in.wav", name, "--taps", save_taps(taps))
        assert wav_chunks(name)[b"fmt "][14] == bits


def test_peaks_are_true():
    source = corpus("wav/test-48000Hz-2ch-64bit-float-le-wavex.wav")
    filter_file(source, "out.wav", "--taps", save_taps(TAPS))
    chunks = wav_chunks("out.wav")
    y = np.abs(np.frombuffer(chunks[b"data"], "<f8").reshape(-1, 2))
    peaks = np.frombuffer(chunks[b"PEAK"], "<f4,<u4", offset=8)
    assert np.array_equal(peaks["f0"], y.max(axis=0).astype(np.float32))
    assert np.array_equal(peaks["f1"], y.argmax(axis=0))


@pytest.mark.parametrize("claimed", [0, 0xFFFFFFFF, 4000])
def test_an_unfinished_file_gives_its_whole_frames(claimed):
    x = noise(100, 2)
    data = bytearray(Path(write_wav("in.wav", x)).read_bytes()[:-1])
    struct.pack_into("<I", data, 4, min(claimed + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, 40, claimed)
    Path("in.wav").write_bytes(data)
    assert warned(filter_file("in.wav", "out.wav", "--taps", save_taps([1])), "never finished")
    assert wav_chunks("out.wav")[b"data"] == x[:-1].tobytes()


def test_bytes_after_the_last_chunk_are_samples_or_are_kept():
    x = noise(50_000, 2)
    start = Path(write_wav("in.wav", x[:100])).read_bytes()
    options = "in.wav", "out.wav", "--taps", save_taps([1]), "--force"
    Path("in.wav").write_bytes(start + x[100:].tobytes())
    assert warned(filter_file(*options), "never finished")
    assert wav_chunks("out.wav")[b"data"] == x.tobytes()

    tag = b"TAGrat 7".ljust(128)
    Path("in.wav").write_bytes(start + tag)
    filter_file(*options)
    assert Path("out.wav").read_bytes().endswith(tag)
    assert np.array_equal(wavfile.read("out.wav")[1], x[:100])


def test_a_second_format_must_be_the_same_as_the_first():
    options = "out.wav", "--taps", save_taps([1])
    x = noise(100, 2)
    layout = wav_chunks(write_wav("clean.wav", x))[b"fmt "]
    other = chunk(b"fmt ", layout[:-2] + b"\x08\0")
    refused(write_wav("in.wav", x, after=other), *options, saying="second 'fmt '")
    refused(write_wav("in.wav", x, after=chunk(b"data", b"1234")), *options, saying="second 'data'")
    filter_file(write_wav("in.wav", x, after=chunk(b"fmt ", layout)), *options)
    assert Path("out.wav").read_bytes().count(b"fmt ") == 1
    assert wav_chunks("out.wav")[b"data"] == x.tobytes()


def test_refusals():
    options = "out.wav", "--taps", save_taps(SMOOTH)
    x = noise(100, 2, scale=10)
    refused(write_wav("in.wav", x), *options, "--decimate", 3, saying="2666.666667 Hz is not")
    refused("in.wav", *options, "--out-dtype", "uint16", saying="cannot hold")
    refused("in.wav", "in.wav", *options[1:], "--force", saying="same file")
    refused(write_wav("law.wav", x, 1, tag=7), *options, saying=["compressed", "U-Law"])
    huge = b"JUNK" + struct.pack("<I", 0xFFFFFFF0)
    refused(write_wav("huge.wav", x, before=huge), *options, saying="damaged")
    Path("text.wav").write_text("not a sound at all")
    refused("text.wav", *options, saying="not a WAV file")


def test_a_crop_and_a_join_keep_the_other_chunks_and_move_the_cues():
    x = noise(8000, 2)
    cues = cue_chunks([(1000, "early"), (5000, "late")])
    write_wav("in.wav", x, width=3, before=chunk(b"note", b"mine"), after=cues)
    filter_file("in.wav", "part.wav", "--taps", save_taps([1]), "--start", 0.5)
    filter_file("in.wav", "part.wav", "both.wav", "--taps", save_taps([1]), "--join")
    for name, expected, frames in [
        ("part.wav", x[4000:], [1000]),
        ("both.wav", np.vstack([x, x[4000:]]), [1000, 5000, 8000, 9000]),
    ]:
        chunks = wav_chunks(name)
        assert np.array_equal(wavfile.read(name)[1] // 256, expected) and chunks[b"note"] == b"mine"
        assert list(np.frombuffer(chunks[b"cue "], "<u4")[6::6]) == frames


def test_from_a_pipe():
    x = noise(999, 3)
    as_json(
        "convert",
        "-",
        "out.wav",
        "--channels",
        3,
        "--dtype",
        "int16",
        "--rate",
        8000,
        input=x.tobytes(),
    )
    assert np.array_equal(wavfile.read("out.wav")[1], x) and b"data" in wav_chunks("out.wav")
