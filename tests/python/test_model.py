"""firth.Model. What models compute is tested in tests/ml."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import firth

DIGITS = Path(__file__).parents[1] / "ml/models/digits.onnx"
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
