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


def run_cases(folders, device):
    """For each folder, firth's outputs or its error message."""
    subprocess.run([FIRTH.with_name("run_models"), device, *folders], check=True, timeout=900)
    return [
        error.read_text()
        if (error := folder / f"{device}.error").exists()
        else [np.load(path) for path in sorted(folder.glob(f"{device}[0-9].npy"))]
        for folder in folders
    ]


def reference(path, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x})[0]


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
