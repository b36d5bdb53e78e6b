"""`firth infer`, and what it says of bad models and bad input."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from ml_support import FIRTH, noise
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = noise(6, 4, seed=1)
X = noise(5, 6)


def port(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def linear(*more, x=("n", 6), outputs=None, weights=WEIGHTS, opset=20):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"], name="layer"), *more]
    constants = [numpy_helper.from_array(weights, "w")]
    outputs = outputs or [port("y", ["n", 4])]
    graph = helper.make_graph(nodes, "linear", [port("x", x)], outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def with_side_file(location, **entries):
    model = linear()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weights.external_data.add(key=key, value=str(value))
    return model


def save(model, path="m.onnx"):
    Path(path).write_bytes(model.SerializeToString())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    save(linear())
    np.save("x.npy", X)


def infer(*options, files=("m.onnx", "x.npy", "y.npy")):
    command = [FIRTH, "infer", *files, "--device", "cpu", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def gives(expected, *options, **files):
    result = infer(*options, **files)
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-5, strict=True)
    return result


def refuses(*words, options=(), **files):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = infer(*options, **files)
    assert result.returncode == 1
    for part in words:
        assert part in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_the_summary_names_the_shapes_and_the_device():
    assert "x.npy (5 x 6) -> y.npy (5 x 4)" in gives(X @ WEIGHTS).stderr
    result = gives(X @ WEIGHTS, "--json", "--force", "--explain")
    summary = json.loads(result.stdout)
    assert summary["output"] == {"file": "y.npy", "name": "y", "shape": [5, 4]}
    assert summary["device"].startswith("cpu")
    assert summary["placement"]["shares"][0]["share"] == pytest.approx(1)
    assert "the one device that was asked for" in result.stderr


@pytest.mark.parametrize("stored", [np.asfortranarray(X), X.astype(">f4"), X[:1], X[:0]])
def test_arrays_are_read_however_numpy_saved_them(stored):
    np.save("x.npy", stored)
    gives(stored @ WEIGHTS)


def test_an_axis_besides_the_batch_may_be_free():
    save(linear(x=("n", "time", 6), outputs=[port("y", ["n", "time", 4])]))
    np.save("x.npy", np.asfortranarray(noise(3, 7, 6)))
    gives(noise(3, 7, 6) @ WEIGHTS)


def test_one_of_several_outputs_is_chosen_by_name():
    outputs = [port("y", ["n", 4]), port("z", ["n", 4])]
    save(linear(helper.make_node("Neg", ["y"], ["z"]), outputs=outputs))
    refuses("--output", "y, z")
    gives(-X @ WEIGHTS, "--output", "z")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (X.astype(np.float64), "holds float64, and must hold float32"),
        (X.astype(np.int16), "holds int16"),
        (X.T, "x.npy: the input 'x' has the shape (6, 5), and the model takes (any, 6)"),
        (X[0], "has the shape (6,)"),
    ],
)
def test_wrong_input_is_refused(array, words):
    np.save("x.npy", array)
    refuses(words)


def test_a_cut_off_array_is_refused():
    Path("x.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    refuses("x.npy", "cut off")


def test_nothing_is_overwritten_unasked_and_no_input_ever():
    Path("y.npy").write_text("precious")
    refuses("--force")
    refuses("x.npy", options=["--force"], files=("m.onnx", "x.npy", "x.npy"))
    refuses(".npy", files=("m.onnx", "x.npy", "y.csv"))
    Path("w.npy").write_bytes(WEIGHTS.tobytes())
    save(with_side_file("w.npy"))
    refuses("w.npy", options=["--force"], files=("m.onnx", "x.npy", "w.npy"))


def test_integers_go_in_and_come_out():
    nodes = [helper.make_node("Gather", "wx", "y"), helper.make_node("ArgMax", "y", "z", axis=1)]
    ports = [port("x", ["n"], TensorProto.INT32)], [port("z", ["n", 1], TensorProto.INT64)]
    graph = helper.make_graph(nodes, "g", *ports, [numpy_helper.from_array(WEIGHTS, "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]))
    refuses("the input 'x' has the shape")
    for rows, words in (([6], "index 6 is outside"), ([2**40], "not a value of int32")):
        np.save("x.npy", rows)
        refuses(words)
    rows = np.arange(100_000) % 12 - 6
    np.save("x.npy", rows.astype(np.int8))
    gives(WEIGHTS[rows].argmax(1, keepdims=True))


def node(operator, *inputs, **attributes):
    return helper.make_node(operator, inputs, [operator.lower()], **attributes)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            linear(node("Loop", "y"), node("Det", "y"), node("Odd", "y", domain="com.example")),
            ["lacks the operators 'Det', 'Loop', 'com.example.Odd'"],
        ),
        (
            linear(node("MaxPool", "y", kernel_shape=[2] * 3), node("Det", "y"), x=("n", "t", 6)),
            ["'Det', 'MaxPool' over more than 2 axes"],
        ),
        (linear(node("Det", "y"), opset=6), ["'Det'", "opset 6", "7 to"]),
        (linear(weights=WEIGHTS.astype(np.float16)), ["float16"]),
        (linear(outputs=[port("y", ["n", 4], TensorProto.INT64)]), ["output 'y' is int64"]),
        (linear(weights=noise(7, 4)), ["m.onnx: MatMul 'layer'", "(7, 4) cannot be multiplied"]),
        (linear(outputs=[port("y", ["n", 3])]), ["is said to have the shape (any, 3)"]),
        (linear(outputs=[port("z", ["n", 4])]), ["'z', which nothing before it makes"]),
        (linear(helper.make_node("Relu", ["x"], ["y"])), ["'y' is made twice"]),
        (linear(node("Relu", "y", slope=2.0)), ["attribute 'slope' is not supported"]),
        (linear(x=(1, 6), outputs=[port("y", [1, 4])]), ["takes (1, 6)", "dynamic batch size"]),
    ],
)
def test_unsupported_and_inconsistent_models_are_refused(model, words):
    save(model)
    refuses(*words)


def test_damaged_models_are_refused():
    whole = linear().SerializeToString()
    for length in (2, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        Path("m.onnx").write_bytes(whole[:length])
        refuses("m.onnx", "cut off")
    model = linear()
    model.graph.initializer[0].raw_data = WEIGHTS.tobytes()[:-4]
    save(model)
    refuses("the constant 'w'", "needs 96 bytes, and it has 92")
    Path("m.onnx").write_bytes(b"PK\3\4")
    refuses("torch.onnx.export")
    refuses("absent.onnx", files=("absent.onnx", "x.npy", "y.npy"))


def test_weights_are_read_from_within_the_models_folder():
    Path("data").mkdir()
    Path("data/w.bin").write_bytes(bytes(8) + WEIGHTS.tobytes())
    save(with_side_file("data/w.bin", offset=8, length=96))
    gives(X @ WEIGHTS)
    save(with_side_file("data/w.bin", offset=12))
    refuses("'data/w.bin' is cut off", options=["--force"])
    save(with_side_file("lost.bin"))
    refuses("'lost.bin' is missing", options=["--force"])
    save(with_side_file("modèle\x1b\x9b.data"))
    refuses("'modèle  .data' is missing", options=["--force"])


def test_a_file_of_weights_is_not_read_many_times_over():
    Path("w.bin").write_bytes(WEIGHTS.tobytes())
    model = with_side_file("w.bin")
    for name in "uv":
        model.graph.initializer.append(model.graph.initializer[0])
        model.graph.initializer[-1].name = name
    save(model)
    refuses("'w.bin' more than twice over")


def test_weights_outside_the_models_folder_are_refused(tmp_path):
    outside = tmp_path / "w.bin"
    outside.write_bytes(WEIGHTS.tobytes())
    Path("link.bin").symlink_to(outside)
    Path("up").symlink_to(tmp_path)
    for location in ("../w.bin", outside, "link.bin", "up/w.bin"):
        save(with_side_file(location))
        refuses("outside the model's folder")


def test_a_model_and_its_weights_may_both_be_links_into_one_folder(tmp_path):
    (tmp_path / "blobs").mkdir()
    (tmp_path / "blobs/1").write_bytes(WEIGHTS.tobytes())
    onnx.save(with_side_file("w.bin"), tmp_path / "blobs/2", format="protobuf")
    Path("w.bin").symlink_to("../blobs/1")
    Path("linked.onnx").symlink_to("../blobs/2")
    gives(X @ WEIGHTS, files=("linked.onnx", "x.npy", "y.npy"))
