"""Whole networks, as PyTorch exports them, against ONNX Runtime."""

import subprocess
import sys

import numpy as np
import pytest
from ml_support import (
    DEVICES,
    FIRTH,
    MODELS,
    ROOT,
    noise,
    reference,
    run_cases,
    save_case,
    save_inputs,
    with_weights,
)

BATCHES = {"mlp": 37, "eegnet": 3, "resnet18": 1, "signalnet": 4}


def check_folders(folders):
    assert {folder.stem for folder in folders} == set(BATCHES)
    expected = [reference(path / "model.onnx", np.load(path / "input0.npy")) for path in folders]
    for device in DEVICES:
        for folder, outputs, y in zip(folders, run_cases(folders, device), expected, strict=True):
            assert not isinstance(outputs, str), outputs
            assert y.std() > 0.01
            name = f"{folder.name} on {device}"
            np.testing.assert_allclose(outputs[0], y, rtol=0, atol=1e-4, err_msg=name, strict=True)
            print(f"{name}: {np.abs(outputs[0] - y).max():.1e} of {np.abs(y).max():.2g}")


def test_exported_graphs_match_onnx_runtime(tmp_path):
    for graph in MODELS.glob("*.graph"):
        name, exporter = graph.stem.split(".")
        model = with_weights(graph.stem)
        sample = [axis.dim_value for axis in model.graph.input[0].type.tensor_type.shape.dim[1:]]
        beside = {"save_as_external_data": exporter == "dynamo", "location": "model.onnx.data"}
        save_case(tmp_path / graph.stem, model, [noise(BATCHES[name], *sample)], **beside)
    check_folders(sorted(tmp_path.iterdir()))


def test_fresh_exports_match_onnx_runtime(tmp_path):
    pytest.importorskip("torch", reason="PyTorch is not installed")
    sys.path.append(str(ROOT / "scripts"))
    import networks

    for name, batch in BATCHES.items():
        sample = networks.NETWORKS[name][1]
        for exporter in networks.EXPORTERS:
            folder = tmp_path / f"{name}.{exporter}"
            folder.mkdir()
            networks.export(networks.untrained(name), sample, folder / "model.onnx", exporter)
            save_inputs(folder, [noise(batch, *sample)])
    assert (tmp_path / "resnet18.dynamo/model.onnx.data").exists()
    check_folders(sorted(tmp_path.iterdir()))


@pytest.mark.parametrize("device", [*DEVICES, ",".join(DEVICES), "auto"])
def test_a_trained_network_labels_digits_as_onnx_runtime_does(device, tmp_path):
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    np.save(tmp_path / "images.npy", images)
    command = [FIRTH, "infer", MODELS / "digits.onnx", "images.npy", "scores.npy"]
    subprocess.run([*command, "--device", device], cwd=tmp_path, check=True)

    labels = np.load(tmp_path / "scores.npy").argmax(1)
    np.testing.assert_array_equal(labels, reference(MODELS / "digits.onnx", images).argmax(1))
    assert (labels == digits.target)[1::2].mean() > 0.95  # The images that it was not trained on.


def test_the_example_hears_the_rhythms_that_it_plays():
    example = FIRTH.with_name("example_classify_stream")
    lines = subprocess.check_output([example, DEVICES[1]], text=True).splitlines()
    assert [line.split()[2] for line in lines] == [
        "alpha",
        "alpha",
        "beta",
        "theta",
        "beta",
        "theta",
    ]
