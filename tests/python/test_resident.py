"""Filters, chains and models on arrays that lie on a device."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from module_support import assert_close, expected, noise, on_cuda, random_taps, symmetric_taps
from scipy import signal

import firth

DIGITS = Path(__file__).parents[1] / "ml/models/digits.onnx"
TAPS = symmetric_taps(31)


@pytest.fixture(params=["firth", "torch", "cupy"])
def library(request, opencl):
    """How to take an array to the device, and how to bring one of the same kind back."""
    if request.param != "firth":
        return on_cuda(request.param)
    return SimpleNamespace(up=lambda x: firth.to_device(x, opencl), down=firth.DeviceArray.numpy)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((900,), 0), ((5, 900), 1), ((900, 5), 0), ((2, 300, 3), 1), ((0, 50), 1)]
)
def test_filter_matches_scipy(library, shape, axis, dtype):
    x = noise(shape, dtype)
    y = library.down(firth.filter(library.up(x), TAPS, axis))
    assert y.dtype == ("float64" if dtype == "float64" else "float32")
    assert_close(y, expected(x, TAPS, axis))


def test_slices_are_read_and_written_where_they_lie(library):
    x, taps = noise((6, 700), "float32"), random_taps(3, 31)
    out = library.up(np.zeros((4, 400), "float32"))
    room = out[1:, 50:350]
    assert firth.filter(library.up(x)[1::2, 100::2], taps, phase="causal", out=room) is room
    wanted = np.zeros((4, 400))
    wanted[1:, 50:350] = expected(x[1::2, 100::2], taps, phase="causal")
    assert_close(library.down(out), wanted)


def test_the_output_may_lie_on_the_input(library):
    x = noise((3, 5000), "float32")
    there = library.up(x)
    assert_close(library.down(firth.filter(there, TAPS, out=there)), expected(x, TAPS))
    there = library.up(x)
    y = firth.filter(there[:, :-7], TAPS, out=there[:, 7:])
    assert_close(library.down(y), expected(x[:, :-7], TAPS))
    epochs = library.up(noise((3, 2, 100), "float32"))
    with pytest.raises(ValueError, match="out overlaps the input"):
        firth.apply(epochs[:2], firth.Step(reference="mean"), out=epochs[1:])


def test_apply_runs_each_epoch_through_the_steps(library):
    x, sos = noise((2, 5, 800), "float32"), signal.butter(2, 0.2, "high", output="sos")
    y = firth.apply(
        library.up(x), [firth.Step(iir=sos, pad="zero"), firth.Step(reference="median")]
    )
    wanted = signal.sosfilt(sos, x.astype(float))
    assert_close(library.down(y), wanted - np.median(wanted, 1, keepdims=True))


def test_each_call_warns_of_what_it_clipped(library):
    x = library.up(np.full((2, 10), 30000, "int16"))
    for _ in range(2):
        with pytest.warns(firth.FirthWarning, match="^20 samples were clipped"):
            y = firth.filter(x, [2.0], dtype="int16")
        assert (library.down(y) == 32767).all()


def test_a_file_of_taps_is_read_on_every_call(library, tmp_path):
    x, step = noise((2, 100), "float32"), firth.Step(taps=tmp_path / "taps.txt")
    for seed in (1, 2):
        np.savetxt(tmp_path / "taps.txt", taps := random_taps(5, seed=seed))
        y = firth.apply(library.up(x), step)
        assert_close(library.down(y), expected(x, taps, phase="causal"))


def test_whitening_says_that_it_is_estimated_on_the_host(library):
    x = (random_taps(4, 4) @ noise((4, 20000))).astype("float32")
    with pytest.warns(firth.FirthWarning, match="estimated on the host"):
        y = firth.apply(library.up(x), firth.Step(whiten="global"), rate=1000)
    np.testing.assert_allclose(np.corrcoef(library.down(y)), np.eye(4), atol=0.05)


def test_each_call_warns_of_a_step_that_runs_on_the_host(library):
    x = library.up(np.array([[0, 1, np.nan, 3, 4]], "float32"))
    for _ in range(2):
        with pytest.warns(firth.FirthWarning, match="copied to the host and back"):
            y = firth.apply(x, firth.Step(fill_missing=1), rate=10)
        np.testing.assert_allclose(library.down(y), [[0, 1, 2, 3, 4]])


def test_a_stream_goes_on_through_a_pickle(library):
    x = noise((1000, 4), "float32")
    there, fir = library.up(x), firth.Fir(TAPS, 4, phase="zero")
    parts = [fir.process(there[:10], 0), fir.process(there[10:400], 0)]
    fir = pickle.loads(pickle.dumps(fir))
    room = library.up(np.zeros((700, 4), "float32"))
    parts += [fir.process(there[400], 0), fir.process(there[401:], 0, out=room), fir.finish()]
    assert_close(np.concatenate([library.down(part) for part in parts]), expected(x, TAPS, 0))


def test_threads_may_filter_at_once(library):
    signals = [noise((3, 2000), "float32", seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: library.down(firth.filter(library.up(x), TAPS)), signals)
    for x, y in zip(signals, results, strict=True):
        assert_close(y, expected(x, TAPS))


def test_mixing_places_names_both(library):
    x = noise((2, 100), "float32")
    there = library.up(x)
    with pytest.raises(ValueError, match=r"out is in host memory, but the input is a .* on .*\("):
        firth.filter(there, TAPS, out=x)
    with pytest.raises(ValueError, match=r"out is a .* on .*, but the input is in host memory"):
        firth.filter(x, TAPS, out=there)
    with pytest.raises(ValueError, match=r"device is 'cpu', but the input is a .* on "):
        firth.filter(there, TAPS, device="cpu")
    with pytest.raises(TypeError, match=r"float32 or float64, not .*int8"):
        firth.filter(library.up(x.astype("int8")), TAPS)
    fir = firth.Fir(TAPS, 2)
    fir.process(there)
    with pytest.raises(ValueError, match="block is in host memory, but each earlier block is a "):
        fir.process(x)
    fir.reset()
    assert_close(fir.process(x), expected(x, TAPS, phase="causal"))
    with pytest.raises(ValueError, match="but each earlier block is in host memory"):
        fir.process(there)


def test_a_filter_a_kernel_and_a_model_take_one_upload_and_one_download(opencl):
    source = "kernel void square(global float* x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"
    square = firth.Kernel(source, "square", device=opencl)
    x, taps, model = noise((20, 1, 8, 8), "float32") / 100, symmetric_taps(3), firth.Model(DIGITS)

    def run():
        there = firth.filter(firth.to_device(x, opencl), taps)
        square(there.size, there)
        return model(there[::-2]).numpy()

    run()  # This one sends the taps and the weights too.
    before, y = firth.transfers(), run()
    assert firth.transfers() == (before.uploads + 1, before.downloads + 1)
    squared = np.square(expected(x, taps)[::-2]).astype("float32")
    [wanted] = onnxruntime.InferenceSession(DIGITS).run(None, {"x": squared})
    np.testing.assert_allclose(y, wanted, atol=1e-4, strict=True)
