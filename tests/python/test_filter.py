"""firth.filter(), firth.design() and firth.Fir, against SciPy."""

import copy
import pickle
import tracemalloc
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from module_support import assert_close, expected, noise, random_taps, symmetric_taps
from scipy import signal

import firth

# Random taps alias, and some signals are short.
pytestmark = pytest.mark.filterwarnings("error", "ignore:decimating by", "ignore:the filter's")

RESULT_TYPES = {
    "float32": ["float32", "int16", "uint16", "int8", "uint8", "float16", ">i2", ">f4"],
    "float64": ["float64", "int32", "int64", "uint32", ">f8", "longdouble"],
}
TYPES = {given: result for result, types in RESULT_TYPES.items() for given in types}

modes = st.sampled_from(
    [{"phase": "causal"}, {}, {"phase": "zero", "pad": "edge"}, {"phase": "zero", "pad": "zero"}]
)
lengths = st.sampled_from([1, 2, 3, 8, 31, 64, 301])
factors = st.sampled_from([1, 1, 2, 3, 7])


def taps_for(mode, *shape):
    return (random_taps if mode.get("phase") == "causal" else symmetric_taps)(*shape)


def blocks_of(samples):
    """So small that the tests' arrays take several blocks and groups of channels."""
    return patch.multiple(firth._blocks, BLOCK_SAMPLES=samples, COPIED_BLOCK_SAMPLES=samples // 2)


@st.composite
def laid_out(draw, shape, dtype):
    """An array in any order, with gaps, reversed axes, and perhaps off its alignment."""
    order = draw(st.permutations(range(len(shape))))
    strides = [draw(st.sampled_from([1, 1, 1, 2, -1, -3])) for _ in shape]
    stored = [shape[axis] * abs(strides[axis]) for axis in order]
    skew = draw(st.sampled_from([0, 0, 0, 1]))
    memory = np.zeros(np.prod(stored, dtype=int) * np.dtype(dtype).itemsize + skew, np.uint8)
    whole = memory[skew:].view(dtype).reshape(stored).transpose(np.argsort(order))
    return whole[tuple(slice(None, None, stride) for stride in strides)]


@st.composite
def signals(draw, types=tuple(TYPES)):
    shape = list(draw(array_shapes(max_dims=4, max_side=4)))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    shape[axis] = draw(st.sampled_from([1, 2, 5, 33, 200, 1500]))
    x = draw(laid_out(shape, draw(st.sampled_from(types))))
    x[...] = noise(shape, x.dtype)
    return x, axis


@given(signals(), lengths, modes, factors, st.sampled_from([64, 2**26]))
def test_any_array_agrees_with_scipy(given_signal, length, mode, factor, step):
    x, axis = given_signal
    taps, before = taps_for(mode, length), x.copy()
    x.flags.writeable = False
    with blocks_of(step):
        y = firth.filter(x, taps, axis, decimate=factor, device="cpu", **mode)

    assert y.dtype == next(TYPES[name] for name in TYPES if np.dtype(name) == x.dtype)
    assert_close(y, expected(x, taps, axis, decimate=factor, **mode), scale=100)
    np.testing.assert_array_equal(x, before)


@given(signals(["int16", "float64"]), lengths, modes, factors, st.data())
def test_per_channel_taps_broadcast_and_any_out_is_filled(given_signal, length, mode, factor, data):
    x, axis = given_signal
    channels = np.moveaxis(x, axis, -1).shape[:-1]
    taps = taps_for(mode, *(data.draw(st.sampled_from([1, size])) for size in channels), length)
    reference = expected(x, taps, axis, decimate=factor, **mode)
    out_type = data.draw(st.sampled_from(["float32", ">f4", "int16", "int32"]))
    out = data.draw(laid_out(reference.shape, out_type))
    with blocks_of(data.draw(st.sampled_from([64, 2**26]))):
        assert firth.filter(x, taps, axis, decimate=factor, out=out, device="cpu", **mode) is out
    assert_close(out, reference, scale=100)


@given(signals(["float32", "float64"]), lengths, modes, st.booleans())
def test_out_may_be_the_input_or_overlap_it(given_signal, length, mode, is_reversed):
    x, axis = given_signal
    taps = taps_for(mode, length)
    reference = expected(x, taps, axis, **mode)
    out = np.flip(x) if is_reversed else x
    with blocks_of(64):
        firth.filter(x, taps, axis, out=out, device="cpu", **mode)
    assert_close(out, reference, scale=100)


@pytest.mark.parametrize(("dtype", "axis"), [("float32", 1), ("int16", 0), ("float64", 1)])
def test_each_device_agrees_with_scipy(device, dtype, axis):
    x = np.ascontiguousarray(np.moveaxis(noise((9, 40_000), dtype), 1, axis))
    taps = symmetric_taps(255)
    y = firth.filter(x, taps, axis, decimate=3, device=device)
    assert_close(y, expected(x, taps, axis, decimate=3))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x.T,
        lambda x: x[::-1, ::2, 1:],
        lambda x: x.transpose(0, 2, 1),
        lambda x: np.broadcast_to(x[0], x.shape),
    ],
)
def test_no_layout_is_copied(view):
    x = view(noise((40, 50, 1000), "int16"))
    out = np.empty(x.shape, "float32")
    for axis in range(3):
        tracemalloc.start()
        firth.filter(x, [0.5, 0.5], axis, out=out, device="cpu")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 20


def test_memory_maps_are_read_and_written(tmp_path):
    np.save(tmp_path / "x.npy", noise((5000, 3), "int16"))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "y.npy", "w+", "float32", x.shape)
    assert firth.filter(x, symmetric_taps(21), 0, out=out) is out
    out.flush()
    assert_close(np.load(tmp_path / "y.npy"), expected(x, symmetric_taps(21), 0))

    with pytest.raises(ValueError, match="mapped twice"):
        firth.filter(np.load(tmp_path / "y.npy", mmap_mode="r"), [2], 0, out=out)
    firth.filter(out[:, :2], [2], 0, out=out[:, :2])
    assert_close(out / np.float32([2, 2, 1]), expected(x, symmetric_taps(21), 0))


@pytest.mark.parametrize(
    "call", [lambda x, out: firth.filter(x, [2], out=out), firth.Fir([2]).process]
)
def test_a_second_map_of_the_input_is_never_written(tmp_path, call):
    def open_map(name, mode, first=0):
        return np.memmap(tmp_path / name, "float64", mode, 8 * first, 100)

    x = noise(200)
    x.tofile(tmp_path / "x.bin")
    (tmp_path / "link.bin").hardlink_to(tmp_path / "x.bin")
    source = open_map("x.bin", "r")
    for given_x, out in [
        (source, open_map("x.bin", "r+", 99)),
        (source, open_map("link.bin", "r+")),
        (np.asarray(source)[::-1], np.asarray(open_map("x.bin", "r+"))),
    ]:
        with pytest.raises(ValueError, match="mapped twice"):
            call(given_x, out=out)

    assert_close(call(source, out=open_map("x.bin", "c")), 2 * x[:100])
    call(source, out=open_map("x.bin", "r+", 100))
    assert_close(np.fromfile(tmp_path / "x.bin"), np.r_[x[:100], 2 * x[:100]])


def test_more_channels_than_one_stream_takes():
    x = noise((70_000, 4), "float32")
    assert_close(firth.filter(x, [1, -2], phase="causal"), signal.lfilter([1, -2], 1, x))


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 9)])
def test_empty_arrays_stay_empty(shape):
    assert (
        firth.filter(np.empty(shape), [1, 1], decimate=2).shape == np.empty(shape)[..., ::2].shape
    )


def test_lists_are_arrays():
    assert firth.filter([1, 0, 0, 2], [1, 2], phase="causal").tolist() == [1, 2, 0, 2]


def test_integer_output_saturates_and_warns_from_the_callers_line():
    x = np.array([20_000, -20_000, 100], np.int16)
    with pytest.warns(firth.FirthWarning, match="2 samples were clipped") as caught:
        assert firth.filter(x, [2], dtype="int16").tolist() == [32767, -32768, 200]
    assert caught[0].filename == __file__
    with pytest.warns(firth.FirthWarning, match="1 results were not finite"):
        assert firth.filter([1, np.nan], [1], dtype="int16").tolist() == [1, 0]


def test_taps_that_are_not_linear_phase_need_a_phase():
    x, taps = noise(500), signal.minimum_phase(signal.firwin(101, 0.1))
    with pytest.raises(ValueError, match="phase='causal'"):
        firth.filter(x, taps)
    with pytest.warns(firth.FirthWarning, match="not linear-phase"):
        assert_close(
            firth.filter(x, taps, phase="zero", pad="zero"), signal.convolve(x, taps, "same")
        )


def test_a_causal_filter_can_start_settled():
    x, taps = noise(100) + 1000, random_taps(9)
    settled, _ = signal.lfilter(taps, [1, 0], x, zi=x[0] * signal.lfilter_zi(taps, [1, 0]))
    assert_close(firth.filter(x, taps, phase="causal", pad="edge"), settled)


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_32768_is_zero_from_uint16_to_any_integer(dtype):
    x, taps = noise((2, 100), "int16"), symmetric_taps(9)
    result = firth.filter((x + 32768.0).astype("uint16"), taps, pad="zero", dtype=dtype)
    assert_close(result, expected(x, taps, pad="zero"))


def test_a_design_for_decimation_does_not_alias():
    taps = firth.design(2048, highpass=1, decimate=8)
    gains = signal.freqz(taps, worN=[0, 20, 100, 129, 250], fs=2048)[1]
    np.testing.assert_allclose(abs(gains), [0, 1, 1, 0, 0], atol=0.005)


def test_time_along_the_wrong_axis_warns():
    x, taps = noise((500, 8)), symmetric_taps(21)
    with pytest.warns(firth.FirthWarning, match="21 taps are longer than the 8 frames"):
        firth.filter(x, taps)
    with warnings.catch_warnings(action="error"):
        firth.filter(x, taps, 0)
        firth.filter(x, taps, phase="causal")


@pytest.mark.parametrize("call", [partial(firth.filter, noise((2, 500))), firth.Fir])
def test_decimation_that_will_alias_warns(call):
    safe, unsafe = signal.firwin(101, 0.15), signal.firwin(101, 0.3)
    with pytest.warns(firth.FirthWarning, match="decimating by 4 will alias"):
        call([safe, unsafe], decimate=4)
    with warnings.catch_warnings(action="error"):
        call([safe, safe], decimate=4)


@pytest.mark.parametrize(("order", "form"), [(4, "ba"), (1, "sos"), (2, "sos"), (3, "sos")])
def test_an_iir_design_is_not_taken_for_rows_of_taps(order, form):
    coefficients = signal.butter(order, 0.1, output=form)
    with pytest.raises(ValueError, match="holds an IIR filter"):
        firth.filter(noise((2, 50)), coefficients, phase="causal")


def test_rows_of_taps_may_hold_a_one():
    x = noise((2, 50))
    for taps in (np.eye(6)[[3, 3]], [[1, 2, 1], [1, -1, 0]], [[0, 0.5, 1, 1, 0.5, 0]]):
        assert_close(firth.filter(x, taps, phase="causal"), expected(x, taps, phase="causal"))


def test_minimum_phase_keeps_the_magnitude_and_comes_early():
    taps = firth.design(1000, lowpass=100)
    response = firth.filter(signal.unit_impulse(512), taps, phase="minimum")
    np.testing.assert_allclose(abs(np.fft.rfft(response)), abs(np.fft.rfft(taps, 512)), atol=2e-3)
    assert response.argmax() < len(taps) / 4


X = np.zeros((3, 10))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"x": X + 1j}, TypeError, "complex"),
        ({"x": ["a"]}, TypeError, "must be numbers"),
        ({"x": 3.0}, ValueError, "at least one axis"),
        ({"x": np.ma.masked_equal(X, 0)}, TypeError, "masked"),
        ({"taps": []}, ValueError, "at least one tap"),
        ({"taps": None}, TypeError, "must be numbers"),
        ({"taps": "taps.txt"}, TypeError, "read_taps"),
        ({"taps": [1, np.inf]}, ValueError, "finite"),
        ({"taps": np.ones((2, 5))}, ValueError, r"each of \(2,\) channels.*have \(3,\)"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"axis": None}, TypeError, "axis must be an integer, not NoneType"),
        ({"x": [1, 1], "taps": 1, "axis": X}, TypeError, "the samples and then the taps"),
        ({"phase": "linear"}, ValueError, "'minimum' or 'filtfilt', not 'linear'"),
        ({"decimate": 0}, ValueError, "1 or more"),
        ({"decimate": 2.5}, TypeError, "decimate must be an integer"),
        ({"threads": -1}, ValueError, "threads must be 1 or more"),
        ({"dtype": "int8"}, TypeError, "not int8"),
        ({"out": np.zeros((3, 9))}, ValueError, r"\(3, 9\), but the result has \(3, 10\)"),
        ({"out": np.broadcast_to(0.0, X.shape)}, ValueError, "read-only"),
        ({"out": X.copy(), "dtype": "float32"}, ValueError, "out holds float64"),
        ({"device": "abacus"}, firth.DeviceError, "abacus"),
    ],
)
def test_wrong_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        firth.filter(**{"x": X, "taps": [1.0]} | arguments)


def test_designs_agree_with_scipy():
    # MNE's rule: a transition of 10 Hz, 3.3 s·Hz long, cut in its middle.
    np.testing.assert_allclose(
        firth.design(rate=1000, lowpass=40), signal.firwin(331, 45, fs=1000), atol=1e-12
    )
    x = noise(20_000)
    taps = firth.design(30_000, band=np.array([300, 6000]), method="butter", order=3)
    both_ways = signal.sosfiltfilt(
        signal.butter(3, [300, 6000], "band", fs=30_000, output="sos"), x
    )
    np.testing.assert_allclose(firth.filter(x, taps)[3000:-3000], both_ways[3000:-3000], atol=0.01)

    for notch, stopped in [(50, [50]), (np.array([50, 100]), [50, 100])]:
        gains = signal.freqz(firth.design(500, notch=notch), worN=[20, *stopped], fs=500)[1]
        np.testing.assert_allclose(abs(gains), [1] + [0] * len(stopped), atol=0.01)
    gains = signal.freqz(firth.anti_alias(10), worN=[39, 51], fs=1000)[1]
    np.testing.assert_allclose(abs(gains), [1, 0], atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({}, ValueError, "nothing to design"),
        ({"lowpass": 600}, ValueError, "Nyquist"),
        ({"band": 40}, TypeError, "band must be two frequencies"),
        ({"band": (1, 2, 3)}, TypeError, "band must be two frequencies"),
        ({"lowpass": "40"}, TypeError, "lowpass must be a number"),
        ({"lowpass": 40, "method": "cheby"}, ValueError, "'cheby2' or 'ellip'"),
    ],
)
def test_wrong_designs_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        firth.design(1000, **arguments)


@given(
    st.lists(st.integers(0, 400), min_size=1, max_size=8),
    st.sampled_from([0, 1]),
    st.sampled_from(["int16", "float64", ">f4"]),
    lengths,
    modes,
    factors,
    st.sampled_from([lambda fir: fir, copy.copy, lambda fir: pickle.loads(pickle.dumps(fir))]),
)
def test_a_stream_cut_and_pickled_anywhere_agrees_with_scipy(
    sizes, axis, dtype, length, mode, factor, hand_over
):
    x = np.moveaxis(noise((3, sum(sizes)), dtype), 1, axis)
    taps = taps_for(mode, 3, length)
    fir = firth.Fir(taps, decimate=factor, device="cpu", **{"phase": "zero"} | mode)
    parts = []
    for block in np.split(x, np.cumsum(sizes)[:-1], axis):
        due = fir.output_frames(block.shape[axis])
        with blocks_of(64):
            parts.append(fir.process(block, axis))
        assert parts[-1].shape[axis] == due
        fir = hand_over(fir)
    y = np.concatenate([*parts, fir.finish()], axis)
    assert_close(y, expected(x, taps, axis, decimate=factor, **mode), scale=100)


def test_a_stream_is_causal_and_fills_the_start_of_out(device):
    x, taps, out = noise(300, "float32"), random_taps(31), np.full(400, np.nan, "float32")
    fir = firth.Fir(taps, device=device)
    assert np.shares_memory(fir.process(x[:100], out=out), out)
    fir = pickle.loads(pickle.dumps(fir))
    assert len(fir.process(x[100:], out=out[100:])) == 200
    assert_close(out[:300], signal.lfilter(taps, 1, x))
    assert np.isnan(out[300:]).all()
    assert fir.tail_frames() == 0 and fir.device.startswith("cpu") == (device == "cpu")


def test_a_refused_block_changes_nothing_and_counts_survive_pickling():
    fir = firth.Fir([1, 1], channels=2, dtype="int16")
    fir.process(np.array([[30_000, 30_000], [1, 2]], np.int16))
    with pytest.raises(ValueError, match="axis -1 has 5 channels, but the stream has 2"):
        fir.process(np.zeros((5, 2), np.int16))
    with pytest.raises(ValueError, match="float64"):
        fir.process(np.zeros((2, 1)))
    with pytest.raises(ValueError, match="out has shape"):
        fir.process(np.zeros((2, 3), np.int16), out=np.zeros((2, 2), np.int16))
    fir = pickle.loads(pickle.dumps(fir))
    assert fir.process(np.zeros((2, 1), np.int16)).tolist() == [[30_000], [2]]
    assert (fir.clipped.tolist(), fir.not_finite.tolist()) == ([1, 0], [0, 0])
    fir.reset()
    assert fir.process(np.ones((2, 1))).tolist() == [[1], [1]] and not fir.clipped.any()


def test_a_stream_warns_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fir = firth.Fir(random_taps(9), phase="zero")
        copy.copy(fir).process(noise(20))
        fir.process(noise(20))
    assert [each.category for each in caught] == [firth.FirthWarning]
