"""Files that mtscomp has compressed."""

import json
import zlib
from pathlib import Path

import mtscomp
import numpy as np
import pytest
from recorder_support import assert_past_limit, column, info, job, require, values
from support import filter_file, noise, read_meta, refused, warned, write_spikeglx

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.fixture(autouse=True)
def _zlib(workspace):
    require("zlib", "none.cbin")


def compress(samples, rate=1000, **options):
    """Into in.cbin and in.ch."""
    samples.tofile("in.bin")
    shape = {"n_channels": samples.shape[1], "dtype": samples.dtype}
    options |= {"n_threads": 1, "quiet": True, "check_after_compress": False}
    mtscomp.compress("in.bin", "in.cbin", "in.ch", sample_rate=rate, **shape, **options)
    Path("in.bin").unlink()
    return "in.cbin"


def change_header(**changes):
    Path("in.ch").write_text(json.dumps(json.loads(Path("in.ch").read_text()) | changes))


@pytest.mark.parametrize(
    ("dtype", "order", "time", "spatial"),
    [
        ("int16", "F", True, False),
        ("int16", "C", True, True),
        ("uint16", "F", True, True),
        ("int32", "C", False, True),
        ("float32", "F", True, True),
        ("float64", "F", False, False),
    ],
)
def test_samples_are_those_of_mtscomp(dtype, order, time, spatial):
    # They fill int16, so that differences wrap around.
    samples = np.random.default_rng(0).uniform(-32768, 32767, (2501, 5)).astype("int64")
    options = {"chunk_order": order, "do_time_diff": time, "do_spatial_diff": spatial}
    path = compress((samples / 3 if "float" in dtype else samples).astype(dtype), **options)
    reader = mtscomp.decompress(path, "in.ch")
    np.testing.assert_array_equal(values(path), reader[:])
    reader.close()
    described = info("in.ch")
    assert described["dtype"] == dtype and column(described, "rate") == [1000] * 5


def test_blocks_need_not_end_where_chunks_do():
    samples = noise(100_003, 32, scale=3)
    np.testing.assert_array_equal(values(compress(samples, rate=7001)), samples)


def test_a_spikeglx_recording_gives_the_same_result_compressed():
    samples = noise(4000, 9)
    options = ["--highpass", 3000, "--align-adc", "--reference", "median"]
    plain = info(write_spikeglx("in.bin", samples))
    filter_file("in.bin", "plain.npy", *options)
    filter_file(compress(samples, rate=30000, chunk_duration=0.05), "out.npy", *options)
    np.testing.assert_allclose(np.load("out.npy"), np.load("plain.npy"), atol=1e-2)
    assert info("in.meta")["channels"] == plain["channels"]
    # 0.6 V over 512 counts, behind a gain of 500.
    assert column(plain, "gain")[0] == pytest.approx(0.6e6 / 512 / 500)


@pytest.mark.parametrize("has_meta", [False, True])
def test_a_bin_output_is_what_was_compressed(has_meta):
    samples = noise(4000, 9)
    if has_meta:
        write_spikeglx("in.bin", samples)
    path = compress(samples, rate=30000, chunk_duration=0.05)
    for _ in range(2):
        filter_file(path, "out.bin", "--force", *job()[1:])
        assert Path("out.bin").read_bytes() == samples.tobytes()
    assert Path("out.meta").exists() == has_meta
    if has_meta:
        assert read_meta("out.meta")["fileSizeBytes"] == str(samples.nbytes)
        refused(path, "in.bin", "--force", *job()[1:], saying="in.meta")
    filter_file("--out-dir", "all", path, "in.ch", *job()[1:])
    assert Path("all/in.bin").read_bytes() == samples.tobytes()


def test_a_file_that_is_cut_off_gives_its_whole_chunks():
    samples = noise(3500, 3)
    path = Path(compress(samples))
    offsets = json.loads(Path("in.ch").read_text())["chunk_offsets"]
    path.write_bytes(path.read_bytes()[: offsets[3] - 1])
    assert warned(info(path), "cut off", "2 of its 4 chunks")
    np.testing.assert_array_equal(values(path), samples[:2000])
    path.write_bytes(path.read_bytes()[:100])
    refused(path, *job(), saying="cut off at byte 100")


def test_damage_and_wrong_headers_are_refused():
    path = Path(compress(noise(2000, 3)))
    whole = path.read_bytes()
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    refused(path, *job(), saying=["is damaged", "incorrect data check"])
    path.write_bytes(whole + b"more")
    refused(path, *job(), saying="do not belong together")
    path.write_bytes(whole)
    write_spikeglx("in.other", noise(10, 5))
    refused(path, *job(), saying=["in.meta", "5 channels"])
    Path("in.meta").unlink()
    change_header(dtype="int8")
    refused(path, *job(), saying="'int8'")
    Path("in.ch").unlink()
    refused(path, *job(), saying="without its header, in.ch")


def test_a_chunk_never_inflates_past_its_size():
    path = Path(compress(noise(10, 1)))
    path.write_bytes(zlib.compress(bytes(20_000_000), 1))
    change_header(chunk_offsets=[0, path.stat().st_size])
    refused(path, *job(), saying="more samples than the header says")


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"chunk_bounds": [0, 2**26 + 1]}, "limit of 134,217,728 bytes in a chunk"),
        ({"chunk_bounds": [0, 2**26]}, "cannot hold 67,108,864 frames"),
        ({"shape": [0] * 1_000_000}, "limit of 1,000,000 numbers"),
        ({"shape": [[]] * 10_000}, "limit of 10,000 keys"),
        ({"n_channels": 65537}, "65,536"),
    ],
)
def test_limit(changes, saying):
    path = compress(noise(10, 1))
    change_header(**changes)
    assert_past_limit(path, saying)
