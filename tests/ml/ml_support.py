"""Running models with firth and with ONNX Runtime."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
FIRTH = Path(os.environ.get("FIRTH_BIN", ROOT / "build/release/bin/firth")).resolve()
MODELS = Path(__file__).parent / "models"
DEVICES = ("cpu", os.environ.get("FIRTH_TEST_DEVICE", "opencl"))


def save_case(folder, model, inputs, **options):
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", **options)
    save_inputs(folder, inputs)


def save_inputs(folder, inputs):
    for index, values in enumerate(inputs):
        np.save(folder / f"input{index}.npy", values)


def results_in(folders, device, read):
    """For each folder, what `read` makes of it, or firth's error message."""
    for earlier in [path for folder in folders for path in folder.glob(f"{device}*")]:
        earlier.unlink()
    subprocess.run([FIRTH.with_name("run_models"), device, *folders], check=True, timeout=900)
    return [
        error.read_text() if (error := folder / f"{device}.error").exists() else read(folder)
        for folder in folders
    ]


def run_cases(folders, device):
    def outputs(folder):
        return [np.load(path) for path in sorted(folder.glob(f"{device}[0-9].npy"))]

    return results_in(folders, device, outputs)


def weights_in(path):
    constants = onnx.load(path, format="protobuf").graph.initializer
    return {each.name: onnx.numpy_helper.to_array(each) for each in constants}


def gradients_of(folders, device):
    """Each folder has targets.npy."""

    def gradients(folder):
        before, after = weights_in(folder / "model.onnx"), weights_in(folder / f"{device}.onnx")
        return {name: w - after[name] for name, w in before.items() if w.dtype == np.float32}

    return results_in(folders, device, gradients)


def reference_outputs(path, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def reference(path, x):
    return reference_outputs(path, [x])[0]


def assert_outputs_agree(folder, outputs):
    """With ONNX Runtime's, in which the result of a ZipMap is a list of dicts."""
    assert not isinstance(outputs, str), f"{folder.name}: {outputs}"
    inputs = map(np.load, sorted(folder.glob("input*.npy")))
    for found, y in zip(outputs, reference_outputs(folder / "model.onnx", inputs), strict=True):
        if isinstance(y, list):
            labels = class_labels(folder / "model.onnx")
            rows = [[row[label] for label in labels] for row in y]
            np.testing.assert_allclose(found, rows, 0, 1e-4, err_msg=folder.name)
        elif y.dtype.kind == "f":
            np.testing.assert_allclose(found, y, 0, 1e-4, err_msg=folder.name, strict=True)
        else:
            assert found.tolist() == y.tolist(), folder.name


def class_labels(path):
    [node] = [node for node in onnx.load(path).graph.node if node.op_type == "ZipMap"]
    return [*node.attribute[0].ints, *map(bytes.decode, node.attribute[0].strings)]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def with_weights(name):
    """A graph that PyTorch exported, with random weights for those that were left out."""
    model = onnx.load(MODELS / f"{name}.graph", format="protobuf")
    for seed, constant in enumerate(model.graph.initializer):
        if constant.data_type == onnx.TensorProto.FLOAT and not constant.raw_data:
            inputs = np.prod(constant.dims[1:]) if len(constant.dims) > 1 else 100
            constant.raw_data = (noise(*constant.dims, seed=seed) / float(inputs) ** 0.5).tobytes()
    return model
