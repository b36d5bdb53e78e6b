"""firth.Step, firth.Chain and firth.apply(). test_drawn_chains.py has their numbers at large."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from module_support import assert_close, expected, noise, random_taps, symmetric_taps
from scipy import signal

import firth
from firth import Channel, Step

pytestmark = pytest.mark.filterwarnings("error")

LOWPASS_40 = signal.firwin(67, 45, fs=200)  # By MNE's rules, at 200 Hz.
STEPS = [Step(lowpass=40, decimate=2), Step(reference="median")]


def expected_of_steps(x):
    y = expected(x, LOWPASS_40, decimate=2)
    return y - np.median(y, axis=-2, keepdims=True)


def test_a_step_is_a_value():
    taps = np.array([1.0, 2.0])
    step = Step(taps=taps, pick=["Cz", 3], decimate=1, phase=None)
    taps[0] = 7
    assert dict(step) == {"pick": ("Cz", "index:3"), "taps": (1, 2)}
    assert (step.taps, step.band) == ((1, 2), None)
    for same in pickle.loads(pickle.dumps(step)), copy.copy(step), eval(repr(step)), Step(**step):
        assert same == step and hash(same) == hash(step)
    assert step != Step(taps=[1, 2])
    for dtype in "int8", "float16", ">f8", "longdouble":
        assert Step(taps=np.array([[1, 2], [3, 4]], dtype).T).taps == ((1, 3), (2, 4))
    with pytest.raises(AttributeError, match="cannot be changed"):
        step.decimate = 2
    with pytest.raises(AttributeError, match="no option 'rate'"):
        _ = step.rate


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, ValueError, "nothing to do"),
        ({"lowpas": 40}, TypeError, "did you mean 'lowpass'"),
        ({"lowpass": 40, "device": "cpu"}, TypeError, "unexpected keyword argument 'device'"),
        ({"band": (40, 1)}, ValueError, "40"),
        ({"lowpass": 40, "taps": [1]}, ValueError, "taps= or cut-offs"),
        ({"taps": [1j]}, TypeError, "taps must be"),
        ({"taps": np.ones(3, complex)}, TypeError, "real numbers"),
        ({"taps": np.ones((2, 2, 2))}, TypeError, "one or more rows"),
        ({"taps": [[1, 2], [3]]}, ValueError, "rows of the taps have 2 and 1"),
        ({"taps": signal.butter(4, 0.1, output="sos")}, ValueError, "IIR"),
    ],
)
def test_a_wrong_step_is_refused_when_it_is_made(options, error, words):
    with pytest.raises(error, match=words):
        Step(**options)


def test_taps_in_a_file_are_found_from_any_folder(tmp_path, monkeypatch):
    x, taps = noise((2, 100)), random_taps(9)
    monkeypatch.chdir(tmp_path)
    np.savetxt("taps.txt", taps)
    step = Step(taps="taps.txt", taps_scale=2)
    monkeypatch.chdir("/")
    assert_close(firth.apply(x, step), signal.lfilter(2 * taps, 1, x))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_channels_are_on_the_last_axis_besides_time(axis):
    epochs = noise((4, 3, 201), "int16")
    y = firth.apply(np.moveaxis(epochs, 2, axis), STEPS, rate=200, axis=axis)
    assert y.dtype == np.float32
    assert_close(np.moveaxis(y, axis, 2), expected_of_steps(epochs))


def test_the_result_may_go_to_a_map_or_over_the_input(tmp_path):
    x = noise((3, 200_001)).astype(">f8")
    out = np.lib.format.open_memmap(tmp_path / "y.npy", "w+", "float32", (3, 100_001))
    assert firth.apply(x, STEPS, rate=200, out=out) is out
    assert_close(np.load(tmp_path / "y.npy"), expected_of_steps(x))
    y = x.astype("float64")
    assert_close(firth.apply(y, STEPS, rate=200, out=y[:, :100_001]), expected_of_steps(x))


def test_steps_see_what_the_channels_are():
    x = noise((5, 300))
    x[4] = np.arange(300) == 101
    channels = [
        Channel(name="Fz", type="eeg", gain=3, baseline=7),
        Channel(name="Cz", type="eeg", shank=1),
        Channel(name="T7", type="eeg", bad=True, position=(1, 2)),
        Channel(name="eye", type="eog"),
        Channel(name="codes", kind="trigger"),
    ]
    steps = [{"reference": "mean"}, {"pick": "type:eog", "taps": [2]}, {"decimate": 2}]
    y = firth.apply(x, steps, channels=channels)
    before = np.vstack([x[:2] - x[:2].mean(axis=0), x[2], 2 * x[3]])
    assert_close(y[:4], expected(before, LOWPASS_40, decimate=2))
    assert np.flatnonzero(y[4]).tolist() == [50]

    output = firth.Chain(steps, channels, rate=200).output
    assert (output.channels, output.rate) == (5, 100)
    assert output.descriptions[2] == Channel(
        name="T7", type="eeg", bad=True, position=(1, 2, 0), rate=100
    )
    assert_close(
        firth.apply(x[:2], Step(pick="b", taps=[0]), channels=["a", "b"]), x[:2] * [[1], [0]]
    )


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"rate": None}, ValueError, "step 1: cut-offs in Hz need a rate.*rate="),
        ({"steps": []}, TypeError, "one or more firth.Step"),
        ({"steps": [0.5, 0.5]}, TypeError, "one or more firth.Step"),
        ({"channels": "abc"}, TypeError, "channels must be a list"),
        ({"channels": ["a"]}, ValueError, "1 descriptions for 3 channels"),
        ({"channels": [Channel(type="meg")] * 3}, ValueError, "meg"),
        ({"channels": [Channel(position=(1,))] * 3}, TypeError, "position must be"),
        ({"out": np.zeros((3, 100))}, ValueError, r"the result has \(3, 50\)"),
        ({"decimate": 2}, TypeError, "unexpected keyword argument 'decimate'"),
    ],
)
def test_wrong_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        firth.apply(**{"x": np.zeros((3, 100)), "steps": STEPS, "rate": 200} | arguments)


def test_causal_alignment_delays_all_channels_alike_whatever_came_before():
    delays = np.array([[0], [0.5]])
    x = np.sin(0.1 * (np.arange(300) + delays))
    steps = [Step(pick=0, taps=[1]), Step(align_adc=True, phase="causal")]
    y = firth.apply(x, steps, channels=[Channel(adc_delay=delay) for [delay] in delays])
    np.testing.assert_allclose(y[:, 132:], x[[0, 0], 100:-32], atol=1e-4)


def test_a_short_signal_and_clipping_are_warned_of():
    with pytest.warns(firth.FirthWarning, match="67 taps are longer than the 3 frames"):
        firth.apply(noise((500, 3)), STEPS, rate=200)
    with pytest.warns(firth.FirthWarning, match="6 samples were clipped"):
        firth.apply(np.ones((3, 2, 1)), Step(taps=[1e6]), dtype="int16")


@pytest.mark.parametrize("axis", [0, -1])
def test_a_chain_takes_what_a_live_source_hands_over(axis):
    x, chain = noise((3, 90)), firth.Chain(STEPS, 3, rate=200)
    several = x[:, 80:].T.tolist() if axis == 0 else x[:, 80:].tolist()
    blocks = [[], *x.T[:40].tolist(), [], *x.T[40:80], several, []]
    y = np.concatenate([*(chain.process(block, axis) for block in blocks), chain.finish()], axis)
    assert_close(np.moveaxis(y, axis, 1), expected_of_steps(x))
    with pytest.raises(ValueError, match="has 6 channels, but the stream has 3"):
        chain.process([0] * 6, axis)


def test_an_empty_list_fixes_no_type():
    chain = firth.Chain(Step(taps=[2]), 1)
    assert chain.process([], axis=0).shape == (0, 1)
    assert chain.process(np.int16([[4]]), axis=0).tolist() == [[8]]
    assert chain.process([]).dtype == np.float32


def test_a_stream_says_its_delay():
    causal = Step(taps=symmetric_taps(21))
    assert firth.Chain([causal, causal, Step(lowpass=40)], rate=200).delay == pytest.approx(20)
    assert firth.Fir(symmetric_taps(8)).delay == pytest.approx(3.5)
    assert firth.Fir(symmetric_taps(9), phase="zero").delay == pytest.approx(0)


def test_a_designed_causal_filter_holds_nothing_back_on_a_stream():
    chain = firth.Chain(Step(lowpass=40, phase="causal"), rate=200)
    assert_close(chain.process([5.0]), np.array([5.0]))


def test_the_state_of_another_chain_is_refused():
    chain = firth.Chain(STEPS, 3, rate=200)
    chain.process(noise((3, 50)))
    with pytest.raises(ValueError, match="other steps"):
        firth.Chain(STEPS[:1], 3, rate=200).restore_state(chain.save_state())
    with pytest.raises(ValueError, match="damaged"):
        chain.restore_state(chain.save_state()[:-1])
    with pytest.raises(ValueError, match="later firth"):
        firth.Chain.__new__(firth.Chain).__setstate__(chain.__getstate__() | {"version": 99})


def test_a_fir_that_the_first_release_pickled_goes_on():
    stored = Path(__file__).resolve().parents[3] / "shared/released/stored/fir.pickle"
    if not stored.exists():
        pytest.skip(f"{stored} is absent")
    taps, x = np.arange(1, 34) / 512, (np.arange(1200.0) ** 2 % 101 - 50).reshape(3, 400)
    fir = pickle.loads(stored.read_bytes())
    assert_close(copy.copy(fir).process(x[:, 170:]), signal.lfilter(taps, 1, x)[:, 170:])


def test_a_job_of_steps_and_outputs_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, taps = noise((3, 2000)), random_taps(3, 5)
    np.save("in.npy", x.T)
    also = [
        {"output": "b.npy", "taps": taps, "out_dtype": np.float32},
        {"output": "c.npy", "steps": STEPS},
    ]
    summary = firth.filter_file(
        "in.npy", "a.npy", steps=STEPS, also=also, rate=200, report="a.html"
    )
    assert [each.output.name for each in summary.also] == ["b.npy", "c.npy"]
    for _ in range(2):
        assert_close(np.load("a.npy").T, expected_of_steps(x))
        assert_close(np.load("b.npy").T, expected(x, taps, phase="causal"))
        assert_close(np.load("c.npy").T, expected_of_steps(x))
        for file in summary.files:
            file.unlink()
        firth.filter_file(summary.input, "a.npy", **summary.options)

    [result] = firth.filter_files(["in.npy"], "many", steps=STEPS, rate=200)
    assert_close(np.load(result.output).T, expected_of_steps(x))
    with pytest.raises(ValueError, match="lowpass= in one of the steps"):
        firth.filter_file("in.npy", "d.npy", steps=STEPS, lowpass=30, rate=200)
    with pytest.raises(TypeError, match="'rate'"):
        firth.filter_file("in.npy", "d.npy", steps=STEPS, also=[{"output": "e.npy", "rate": 200}])
