"""What works across channels, as Python spells it. tests/cli compares it with its peers."""

import pickle

import dask.array as da
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from spikeinterface.core import NumpyRecording

import firth
import firth.dask
import firth.mne
import firth.spikeinterface

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((4, 4)) @ RANDOM.standard_normal((4, 3000)) * 1000
WHITEN = firth.Step(whiten="global")


def whitened(x):
    values, vectors = np.linalg.eigh(np.cov(x, bias=True))
    return vectors / np.sqrt(values) @ vectors.T @ x


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"reference": "average"}, X - X.mean(axis=0)),
        ({"reference": "ch1"}, X - X[1]),
        ({"reference": [0, "ch3"]}, X - X[[0, 3]].mean(axis=0)),
        ({"bipolar": [(0, 1), "ch2:ch1"]}, [X[3], X[0] - X[1], X[2] - X[1]]),
        ({"matrix": [[1, 0, -1, 0], [0, 2, 0, 0]], "gain": 3}, [3 * (X[0] - X[2]), 6 * X[1]]),
    ],
)
def test_options_take_names_numbers_pairs_and_arrays(options, expected):
    step = firth.Step(**options)
    assert pickle.loads(pickle.dumps(step)) == firth.Step(**step) == step
    assert_allclose(firth.apply(X, step), expected, atol=1e-9)


def test_whitening_is_estimated_from_all_the_signals_of_an_array():
    expected = whitened(X)
    assert_allclose(firth.apply(X.T, WHITEN, axis=0), expected.T, atol=1e-7)
    epochs = X.reshape(4, 3, 1000).swapaxes(0, 1)
    assert_allclose(firth.apply(epochs, WHITEN).swapaxes(0, 1).reshape(4, -1), expected, atol=1e-7)
    assert_allclose(firth.apply(X, WHITEN, dtype="int16"), 200 * expected, atol=0.51)


def test_the_adapters_whiten_every_chunk_alike():
    expected = whitened(X)
    lazy = firth.dask.apply(da.from_array(X, chunks=(2, 700)), WHITEN)
    assert_allclose(lazy.compute(scheduler="synchronous"), expected, atol=1e-7)
    recording = firth.spikeinterface.apply(NumpyRecording(X.T, 1000), WHITEN)
    assert_allclose(recording.get_traces(0, 100, 200), expected.T[100:200], atol=1e-7)
    raw = mne.io.RawArray(X.copy(), mne.create_info(4, 1000, "eeg"), verbose=False)
    assert_allclose(firth.mne.apply(raw, WHITEN).get_data(), expected, atol=1e-7)


def test_a_live_chain_cannot_whiten():
    with pytest.raises(ValueError, match="matrix="):
        firth.Chain(WHITEN, 4)
    with pytest.raises(ValueError, match="save_matrix is for filter_file"):
        firth.apply(X, firth.Step(whiten="global", save_matrix="w.npy"))


def test_a_job_takes_types_as_a_mapping(tmp_path):
    np.save(tmp_path / "in.npy", X.T)
    options = {"reference": "mean", "types": {"*": "eeg", 3: "eog"}, "bad": 0, "drop": [0]}
    summary = firth.filter_file(tmp_path / "in.npy", tmp_path / "a.npy", **options)
    expected = np.c_[(X[1:3] - X[1:3].mean(axis=0)).T, X[3]]
    assert_allclose(np.load(tmp_path / "a.npy"), expected, atol=1e-9)
    firth.filter_file(summary.input, tmp_path / "b.npy", **summary.options)
    assert_allclose(np.load(tmp_path / "b.npy"), expected, atol=1e-9)
