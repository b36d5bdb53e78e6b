"""Envelopes, band power and models on windows, against SciPy and ONNX Runtime."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from module_support import noise, relative_error, welch_power, windows_of
from onnx import helper, numpy_helper
from scipy import signal

import firth

BANDS = [(0, 4), (8, 12), (11.5, 30)]


def drifting(shape):
    return signal.lfilter([1], [1, -0.999], noise(shape))


@pytest.mark.parametrize(
    "cutoffs", [{"band": (8, 12)}, {"band": (1, 40)}, {"band": (60, 120)}, {"highpass": 20}]
)
@pytest.mark.parametrize("make", [noise, drifting])
def test_an_envelope_is_that_of_hilbert(cutoffs, make, device):
    x = make((3, 30000)).astype(np.float32)
    filtered = firth.apply(x, [firth.Step(**cutoffs)], rate=256, device="cpu")
    expected = np.abs(signal.hilbert(filtered))[:, 5000:-5000]
    together = [firth.Step(**cutoffs, envelope=True)]
    for steps in (together, [firth.Step(**cutoffs), firth.Step(envelope=True)]):
        y = firth.apply(x, steps, rate=256, device=device)
        assert relative_error(y[:, 5000:-5000], expected) < 0.01


def test_a_causal_envelope_holds_nothing_back_and_says_its_delay():
    x, options = noise((2, 8000)), {"band": (8, 12), "phase": "causal"}
    plain = firth.Chain([firth.Step(**options)], 2, rate=256)
    chain = firth.Chain([firth.Step(**options, envelope=True)], 2, rate=256)
    late = round(chain.delay - plain.delay)
    expected = np.abs(signal.hilbert(plain.process(x)))[:, 2000:6000]
    y = np.hstack([chain.process(block) for block in np.split(x, 400, axis=1)])
    assert y.shape == x.shape
    assert relative_error(y[:, 2000 + late : 6000 + late], expected) < 0.01


def test_an_envelope_with_no_known_band_says_where_it_is_right():
    x = 3 * np.sin(np.arange(20000) / 10)
    with pytest.warns(UserWarning, match="more slowly than 0.25 Hz"):
        y = firth.apply(x, [firth.Step(envelope=True)], rate=1000)
    np.testing.assert_allclose(y[4000:-4000], 3, rtol=0.01)


@pytest.mark.parametrize(
    ("rate", "seconds", "hop"),
    [
        (256, 1, 1),
        (256, 2, 0.1),  # Not a whole number of frames.
        (100, 11, 3),  # Several segments, and a rest.
        (125, 1, 2.5),  # Of odd length, and apart.
        (255.25, 9, 4),  # Segments of a prime length.
        (74, 1, 1),  # Twice a prime.
    ],
)
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1e-5), ("float64", 1e-9)])
def test_band_power_is_that_of_welch(rate, seconds, hop, dtype, bound, device):
    x = (noise((3, 6001)) + 5000).astype(dtype)
    bands = [*BANDS, (30, rate / 2 + 0.001)]
    y = firth.apply(x, [firth.Step(every=(seconds, hop), power=bands)], rate=rate, device=device)
    expected = welch_power(windows_of(x, rate, seconds, hop), rate, bands)
    assert y.dtype == dtype
    assert max(map(relative_error, y, expected)) < bound


def test_a_long_block_of_many_channels_is_taken_in_pieces():
    x = noise((300, 9000), "float32")
    y = firth.apply(x, [firth.Step(every=(1, 2), power=(8, 12))], rate=1000)
    assert relative_error(y, welch_power(windows_of(x, 1000, 1, 2), 1000, [(8, 12)])) < 1e-5


def test_band_power_names_its_channels_in_the_order_of_the_picks():
    channels = [
        firth.Channel(name=name, unit="uV", bad=name == "Cz") for name in ("Fz", "Cz", "Pz")
    ]
    steps = [
        firth.Step(pick="Cz", taps=[2.0]),
        firth.Step(pick=["Pz", "Cz", "Fz"], every=(1, 0.25), power=[(8, 12), (0.5, 4)]),
    ]
    chain = firth.Chain(steps, channels, rate=100)
    assert [(x.name, x.unit, x.bad) for x in chain.output.descriptions] == [
        (f"{name}_{band}Hz", "uV^2", name == "Cz")
        for name in ("Pz", "Cz", "Fz")
        for band in ("8-12", "0.5-4")
    ]
    assert (chain.output.rate, chain.delay) == (4, -49.5)
    x = noise((3, 400))
    expected = welch_power(
        windows_of(x[::-1] * [[1], [2], [1]], 100, 1, 0.25), 100, [(8, 12), (0.5, 4)]
    )
    assert relative_error(chain.process(x), expected) < 1e-9


def test_a_missing_sample_spoils_only_its_own_windows():
    x = noise((2, 500))
    x[1, 250] = np.nan
    y = firth.apply(x, [firth.Step(every=1, power=(8, 12))], rate=100)
    assert np.argwhere(np.isnan(y)).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"every": 1}, "needs power= or model="),
        ({"power": (8, 12)}, "needs the seconds of its windows"),
        ({"every": (1, 2, 3), "power": (8, 12)}, "perhaps a hop"),
        ({"every": (1, 0), "power": (8, 12)}, "above 0 s"),
        ({"every": (1, 0.001), "power": (8, 12)}, "0.1 apart"),
        ({"every": 1, "power": (12, 8)}, "must rise"),
        ({"every": 1, "power": [(8, 12), (8, 12)]}, "twice"),
        ({"every": 1, "power": (60, 70)}, "past the Nyquist frequency"),
        ({"every": 0.25, "power": (9, 11)}, "4 Hz apart"),
        ({"every": 1, "power": (8, 12), "model": "m.onnx"}, "not both"),
    ],
)
def test_windows_that_make_no_sense_are_refused(options, saying):
    with pytest.raises(ValueError, match=saying):
        firth.Chain([firth.Step(**options)], 2, rate=100)


def write_model(path, shape):
    """Takes 3 × 50 samples. It gives four rectified sums, and then the greatest of those."""
    weights = numpy_helper.from_array(noise((150, 4), "float32", seed=5) / 1000, "w")
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["y"]),
        helper.make_node("ReduceMax", ["y"], ["most"], axes=[1], keepdims=0),
    ]
    x, y, most = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, axes)
        for name, axes in (("x", shape), ("y", [shape[0], 4]), ("most", shape[:1]))
    )
    graph = helper.make_graph(nodes, "sums", [x], [y, most], [weights])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def runtime_outputs(folder, windows):
    session = onnxruntime.InferenceSession(write_model(folder / "plain.onnx", ["n", 3, 50]))
    return np.column_stack(session.run(None, {"x": windows.astype(np.float32)})).T


@pytest.mark.parametrize(
    "shape", [["n", 3, 50], ["n", 1, 3, 50], ["n", 3, 50, 1], [1, 3, 1, 50], [4, "c", "t"]]
)
def test_a_model_gets_each_window(shape, tmp_path, device):
    x = noise((4, 1010), "float32")
    step = firth.Step(pick=[3, 0, 1], every=(0.5, 0.2), model=write_model(tmp_path / "m", shape))
    expected = runtime_outputs(tmp_path, windows_of(x[[3, 0, 1]], 100, 0.5, 0.2))
    assert relative_error(firth.apply(x, [step], rate=100, device=device), expected) < 1e-5


def test_a_model_goes_on_from_a_pickle_and_hides_no_missing_sample(tmp_path):
    x = noise((3, 300), "float32")
    expected = runtime_outputs(tmp_path, windows_of(x, 100, 0.5, 0.5))
    x[1, 260] = expected[:, 5] = np.nan
    chain = firth.Chain([firth.Step(every=0.5, model=tmp_path / "plain.onnx")], 3, rate=100)
    y = np.hstack(
        [chain.process(x[:, :120]), pickle.loads(pickle.dumps(chain)).process(x[:, 120:])]
    )
    np.testing.assert_allclose(y, expected, atol=1e-4)


def test_a_model_of_another_shape_is_refused(tmp_path):
    step = firth.Step(every=1, model=write_model(tmp_path / "m.onnx", ["n", 3, 50]))
    with pytest.raises(
        ValueError, match=r"m.onnx takes any x 3 x 50, but .* 3 channels x 100 frames"
    ):
        firth.Chain([step], 3, rate=100)


def test_the_adapters_give_the_same_windows():
    da, mne, si = map(pytest.importorskip, ("dask.array", "mne", "spikeinterface.core"))
    for adapter in ("dask", "mne", "spikeinterface"):
        pytest.importorskip(f"firth.{adapter}")
    x, steps = noise((3, 2050)), [firth.Step(every=(2, 1.5), power=BANDS)]
    expected = welch_power(windows_of(x, 100, 2, 1.5), 100, BANDS)

    lazy = firth.dask.apply(da.from_array(x, chunks=(1, 130)), steps, rate=100)
    assert relative_error(lazy.compute(), expected) < 1e-9

    raw = mne.io.RawArray(x, mne.create_info(["Fz", "Cz", "Pz"], 100, "eeg"), verbose=False)
    firth.mne.apply(raw, steps)
    assert (raw.ch_names[4], raw.info["sfreq"]) == ("Cz_8-12Hz", pytest.approx(1 / 1.5))
    assert relative_error(raw.get_data(), expected) < 1e-9

    recording = firth.spikeinterface.apply(si.NumpyRecording(x.T, 100), steps)
    assert relative_error(recording.get_traces(start_frame=4).T, expected[:, 4:]) < 1e-9
