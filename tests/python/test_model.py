"""firth.Model. What models compute is tested in tests/ml."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import firth

DIGITS = Path(__file__).parents[1] / "ml/models/digits.onnx"
SSVEP = Path(__file__).resolve().parents[3] / "shared/recordings/muse_ssvep"
IMAGES = np.random.default_rng(0).random((20, 1, 8, 8), dtype=np.float32)


def expected(x):
    return onnxruntime.InferenceSession(DIGITS).run(None, {"x": x.astype(np.float32)})[0]


def test_a_model_matches_onnx_runtime(device):
    model = firth.Model(DIGITS, device=device)
    assert (model.inputs, model.outputs) == ({"x": (None, 1, 8, 8)}, {"y": (None, 10)})
    for x in (IMAGES, IMAGES[::-2].swapaxes(2, 3), IMAGES.astype(">f4"), IMAGES[:1]):
        np.testing.assert_allclose(model(x), expected(x), atol=1e-4, strict=True)
    assert model.device.startswith("cpu") == (device == "cpu")


def test_inputs_and_outputs_go_by_name(tmp_path):
    a, b, total, gap = (
        helper.make_tensor_value_info(name, 1, ["n"]) for name in ("a", "b", "total", "gap")
    )
    nodes = [helper.make_node("Add", "ab", ["total"]), helper.make_node("Sub", "ab", ["gap"])]
    graph = helper.make_graph(nodes, "pair", [a, b], [total, gap])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), tmp_path / "m")
    model = firth.Model(tmp_path / "m")
    for count in (3, 0):
        x = np.arange(count, dtype=np.float32)
        results = model.run({"b": x, "a": 3 * x})
        np.testing.assert_equal(results, {"total": 4 * x, "gap": 2 * x})
    with pytest.raises(ValueError, match="use run"):
        model(x, x)
    with pytest.raises(ValueError, match=r"takes \['a', 'b'\]"):
        model.run({"a": x})


def test_threads_and_pickles_give_the_same():
    model = firth.Model(DIGITS, device="cpu")
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(model, IMAGES[:, None]))
    np.testing.assert_array_equal(np.concatenate(rows), pickle.loads(pickle.dumps(model))(IMAGES))


def test_integers_and_truth_values_keep_their_types(tmp_path, device):
    text = """<opset_import: ["": 20]> g (int32[N] a, bool[N] b) => (int32[N] c, bool[N] d) {
        minus = Neg(a)  c = Where(b, minus, a)  d = Not(b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m")
    model = firth.Model(tmp_path / "m", device=device)
    results = model.run({"a": [1, 2**30 + 1], "b": [False, True]})
    np.testing.assert_array_equal(results["c"], np.int32([1, -(2**30) - 1]), strict=True)
    np.testing.assert_array_equal(results["d"], np.array([True, False]), strict=True)
    with pytest.raises(TypeError, match="takes int32, not float64"):
        model.run({"a": [0.5], "b": [True]})


def test_a_model_that_is_fitted_is_what_it_saves_and_pickles(tmp_path, device):
    model, labels, seen = firth.Model(DIGITS, device=device), np.arange(20) % 10, []
    summary = model.fit(IMAGES, labels, learning_rate=0.03, epochs=40, progress=seen.append)
    assert seen == summary["epochs"]
    np.testing.assert_array_equal(model(IMAGES).argmax(1), labels)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(IMAGES), model(IMAGES))
    model.save(tmp_path / "new.onnx")
    [saved] = onnxruntime.InferenceSession(tmp_path / "new.onnx").run(None, {"x": IMAGES})
    np.testing.assert_allclose(model(IMAGES), saved, atol=1e-4)
    with pytest.raises(FileExistsError):
        model.save(tmp_path / "new.onnx")


def test_a_fit_that_fails_leaves_the_model_as_it_was():
    model, labels = firth.Model(DIGITS), np.arange(20) % 10
    with pytest.raises(RuntimeError, match="until fit"):
        model.fit(IMAGES, labels, progress=lambda _: model(IMAGES))
    with pytest.raises(ValueError, match="learning_rate= must be above 0"):
        model.fit(IMAGES, labels, learning_rate=0)
    with pytest.raises(TypeError, match="integer labels or floats"):
        model.fit(IMAGES, ["left"] * 20)
    np.testing.assert_allclose(model(IMAGES), expected(IMAGES), atol=1e-4)


def test_a_file_that_has_changed_is_not_taken_for_the_model(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(DIGITS.read_bytes())
    model = firth.Model(path)
    other = onnx.load(path)
    other.doc_string += "Another export"
    onnx.save(other, path)
    with pytest.raises(OSError, match="has changed"):
        model.save(tmp_path / "new.onnx")
    with pytest.raises(OSError, match="has changed"):
        model.fit(IMAGES, np.arange(20) % 10)


@pytest.mark.skipif(not SSVEP.exists(), reason=f"the public recordings are not in {SSVEP}")
def test_the_example_learns_to_tell_two_flickers_apart():
    example = DIGITS.parents[3] / "examples/calibrate_bci.py"
    printed = subprocess.check_output([sys.executable, example, SSVEP], text=True)
    assert float(printed.splitlines()[-1].split("%")[0]) > 90


def test_mistakes_are_named(tmp_path):
    model = firth.Model(DIGITS)
    with pytest.raises(TypeError, match="float32, not float64"):
        model(IMAGES.astype(float))
    with pytest.raises(ValueError, match=r"\(20, 8, 8\), and the model takes \(any, 1, 8, 8\)"):
        model(IMAGES[:, 0])
    with pytest.raises(TypeError, match=r"run\(\) takes a dict of \['x'\]"):
        model.run(IMAGES)
    with pytest.raises(TypeError, match=r"run\(\) takes them by name"):
        model({"x": IMAGES})
    with pytest.raises(TypeError, match="path of an ONNX file, not bytes"):
        firth.Model(DIGITS.read_bytes())
    with pytest.raises(FileNotFoundError):
        firth.Model(tmp_path / "absent.onnx")
    (tmp_path / "cut.onnx").write_bytes(DIGITS.read_bytes()[:-100])
    with pytest.raises(OSError, match="cut off"):
        firth.Model(tmp_path / "cut.onnx")
    with pytest.raises(firth.DeviceError):
        firth.Model(DIGITS, device="no such device")
