"""Recursive filters and resampling in Python. The command's tests have most of their numbers."""

import pickle

import numpy as np
import pytest
from scipy import signal

import firth

X = np.random.default_rng(0).standard_normal((3, 2000))


def test_sections_are_scipys():
    expected = signal.ellip(4, 1, 40, (8, 30), "band", fs=250, output="sos")
    ours = firth.sections(250, band=(8, 30), method="ellip", order=4, ripple=1, attenuation=40)
    np.testing.assert_allclose(ours, expected, atol=1e-12)
    expected = signal.butter(5, 30, fs=250, output="sos")
    np.testing.assert_allclose(firth.sections(250, lowpass=30), expected, atol=1e-12)
    notch = np.concatenate(signal.iirnotch(50, 30, 250))
    np.testing.assert_allclose(firth.sections(250, notch=50, q=30), [notch], atol=1e-12)


@pytest.mark.parametrize(("order", "form"), [(4, "sos"), (5, "ba"), (2, "ba"), (7, "sos")])
def test_a_step_takes_sections_or_b_and_a(order, form):
    step = pickle.loads(pickle.dumps(firth.Step(iir=signal.butter(order, 0.2, output=form))))
    expected = signal.sosfilt(signal.butter(order, 0.2, output="sos"), X)
    np.testing.assert_allclose(firth.apply(X, step), expected, atol=1e-10)


def test_b_and_a_may_have_other_lengths_and_a_delay():
    b, a = [0, 0, 1, 0.5, 0.1], [2, -1]
    expected = signal.lfilter(b, a, X)
    np.testing.assert_allclose(firth.apply(X, firth.Step(iir=(b, a))), expected, atol=1e-12)


@pytest.mark.parametrize(("iir", "saying"), [(([1], [1, -1]), "unstable"), ([1, 2, 1], "six")])
def test_other_numbers_are_refused(iir, saying):
    with pytest.raises(ValueError, match=saying):
        firth.Step(iir=iir)


def test_a_causal_design_holds_no_frame_back(device):
    step = firth.Step(band=(8, 30), method="butter", phase="causal")
    chain = firth.Chain([step], channels=3, rate=250, device=device)
    frames = [chain.process(X[:, i : i + 1], axis=1) for i in range(100)]
    sos = signal.butter(5, (8, 30), "band", fs=250, output="sos")
    expected, _ = signal.sosfilt(sos, X[:, :100], zi=signal.sosfilt_zi(sos)[:, None] * X[:, :1])
    np.testing.assert_allclose(np.stack(frames, 1)[..., 0], expected, atol=1e-9)


def test_resampling_an_array():
    expected = signal.resample_poly(X, 2, 5, axis=1, padtype="antireflect")
    np.testing.assert_allclose(
        firth.apply(X, firth.Step(resample=100), rate=250), expected, atol=2e-3
    )
