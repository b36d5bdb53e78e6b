"""Exports small models of the kinds that people have, each with a batch of inputs.

    python tests/ml/peers/exports.py FOLDER [NAME...]

Each gets a folder NAME.EXPORTER with model.onnx and input0.npy. One that is there is kept, and one
that its exporter cannot export gets a file `refused` instead.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import braindecode.models
import numpy as np
import onnx
import onnxruntime
import torch
from skl2onnx import to_onnx
from sklearn import discriminant_analysis, linear_model, neural_network, preprocessing, svm
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from torch import nn

BATCH = 3

# The frames that each needs at 100 Hz, and any options that make it smaller.
BRAINDECODE = {
    "EEGNet": (128, {}),
    "ShallowFBCSPNet": (200, {}),
    "Deep4Net": (450, {}),
    "EEGConformer": (200, {"num_layers": 1}),
    "ATCNet": (500, {"n_windows": 2}),
    "EEGITNet": (128, {}),
    "EEGInceptionERP": (128, {}),
    "EEGInceptionMI": (128, {"n_filters": 4, "n_convs": 2}),
    "EEGTCNet": (256, {}),
    "EEGNeX": (128, {}),
    "EEGSimpleConv": (200, {"feature_maps": 16}),
    "TIDNet": (200, {}),
    "SCCNet": (200, {}),
    "SPARCNet": (256, {"block_layers": 1}),
    "ContraWR": (400, {"emb_size": 32, "res_channels": [8, 16]}),
    "SincShallowNet": (200, {}),
    "FBCNet": (200, {"n_bands": 2}),
    "IFNet": (200, {}),
    "CTNet": (256, {"num_layers": 1}),
    "MSVTNet": (256, {"num_layers": 1}),
    "AttentionBaseNet": (256, {}),
    "TSception": (200, {}),
    "BIOT": (400, {"num_layers": 1, "embed_dim": 32, "num_heads": 2}),
    "Labram": (400, {"num_layers": 1}),
    "SleepStagerChambon2018": (400, {}),
    "SleepStagerBlanco2020": (1000, {}),
    "USleep": (400, {"depth": 3}),
}


class Recurrent(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.layers = kind(4, 8, 2, batch_first=True, **options)
        self.head = nn.Linear(8 * (1 + self.layers.bidirectional), 3)

    def forward(self, x):
        return self.head(self.layers(x.transpose(1, 2))[0][:, -1])


class CausalTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(50, 16), nn.Embedding(12, 16)
        layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(16, 50)

    def forward(self, tokens):
        length = tokens.shape[1]
        mask = torch.ones(length, length, dtype=torch.bool).triu(1)
        x = self.tokens(tokens) + self.places(torch.arange(length))
        return self.head(self.layers(x, mask, is_causal=True))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv1d(4, 8, 5, padding=2), nn.ReLU())
        self.middle = nn.Sequential(
            nn.MaxPool1d(2),
            nn.Conv1d(8, 16, 3, 4, 1),
            nn.ConvTranspose1d(16, 8, 3, 2, 1, output_padding=1),
            nn.GroupNorm(2, 8),
            nn.Upsample(scale_factor=2),
            nn.Conv1d(8, 8, 3, padding=1),
            nn.Upsample(scale_factor=2, mode="linear"),
        )
        self.last = nn.Conv1d(16, 2, 1)

    def forward(self, x):
        x = self.first(x)
        return self.last(torch.cat([x, self.middle(x)], 1))


class Spectrogram(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(32))
        self.head = nn.Sequential(nn.Conv2d(4, 6, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def forward(self, x):
        rows = x.reshape(-1, x.shape[-1])
        parts = torch.stft(rows, 32, 16, window=self.window, return_complex=False)
        power = parts.pow(2).sum(-1).add(1).log()
        return self.head(power.reshape(-1, 4, *power.shape[1:]))


def braindecode_model(name, frames, options):
    make = getattr(braindecode.models, name)
    return make(n_chans=4, n_outputs=3, n_times=frames, sfreq=100, **options)


NETWORKS = {
    name: (partial(braindecode_model, name, frames, options), torch.randn(BATCH, 4, frames))
    for name, (frames, options) in BRAINDECODE.items()
} | {
    "lstm": (partial(Recurrent, nn.LSTM, bidirectional=True), torch.randn(BATCH, 4, 10)),
    "gru": (partial(Recurrent, nn.GRU), torch.randn(BATCH, 4, 10)),
    "transformer": (CausalTransformer, torch.randint(50, (BATCH, 12))),
    "unet": (UNet, torch.randn(BATCH, 4, 64)),
    "spectrogram": (Spectrogram, torch.randn(BATCH, 4, 128)),
}

TRAINED = ["EEGNet", "ShallowFBCSPNet", "Deep4Net", "EEGConformer"]
TRAINED += ["lstm", "gru", "transformer", "unet", "spectrogram"]

ESTIMATORS = {
    "standard": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
    "maxabs": preprocessing.MaxAbsScaler,
    "normalizer": preprocessing.Normalizer,
    "lda": discriminant_analysis.LinearDiscriminantAnalysis,
    "logistic": lambda: make_pipeline(
        preprocessing.StandardScaler(), linear_model.LogisticRegression()
    ),
    "linearsvc": svm.LinearSVC,
    "svc": partial(svm.SVC, kernel="linear"),
    "ridge": linear_model.Ridge,
    "mlp": partial(neural_network.MLPClassifier, (8,), max_iter=20),
    "mlpregressor": partial(neural_network.MLPRegressor, hidden_layer_sizes=(8,), max_iter=20),
}


def export_network(make, x, exporter, path):
    torch.manual_seed(0)
    options = {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}}
    if exporter == "dynamo":
        options = {"dynamic_shapes": ({0: torch.export.Dim.AUTO},)}
    torch.onnx.export(make().eval(), (x,), path, input_names=["x"], verbose=False, **options)
    onnxruntime.InferenceSession(path)  # The older exporter writes some graphs that are not valid.
    return x.numpy()


def without_dropout(network):
    for layer in network.modules():
        if isinstance(layer, nn.Dropout | nn.Dropout2d):
            layer.p = 0.0
        for name, value in vars(layer).items():
            if "drop" in name and isinstance(value, float):
                setattr(layer, name, 0.0)
    return network


def export_for_training(network, x, path):
    """As docs/ml.md says to."""
    shapes = ({0: torch.export.Dim.AUTO},)
    torch.onnx.export(
        network.train(), (x,), path, dynamic_shapes=shapes, optimize=False, verbose=False
    )


def export_with_gradients(make, x, path):
    """Beside the model, saves labels, and PyTorch's gradient of each weight in float64."""
    torch.manual_seed(0)
    network = without_dropout(make())
    export_for_training(network, x, path)
    scores = network.double()(x.double() if x.is_floating_point() else x)
    labels = torch.randint(scores.shape[1], scores[:, 0].shape)
    nn.functional.cross_entropy(scores, labels).backward()
    np.save(path.with_name("targets.npy"), labels.numpy())
    gradients = {name: w.grad.numpy() for name, w in network.named_parameters() if w.requires_grad}
    np.savez(path.with_name("gradients.npz"), **gradients)
    return x.numpy()


def export_estimator(make, classes, path):
    x, y = make_classification(90, 6, n_informative=4, n_classes=len(classes), random_state=0)
    x = x.astype(np.float32)
    onnx.save(to_onnx(make().fit(x, np.array(classes)[y]), x[:1]), path)
    return x


def exporters():
    for exporter in ("script", "dynamo"):
        for name, (make, x) in NETWORKS.items():
            yield f"{name}.{exporter}", partial(export_network, make, x, exporter)
    for name in TRAINED:
        yield f"{name}.training", partial(export_with_gradients, *NETWORKS[name])
    for name, make in ESTIMATORS.items():
        yield f"{name}.three", partial(export_estimator, make, [1, 4, 7])
    for name in ("lda", "logistic", "linearsvc", "svc", "mlp"):
        yield f"{name}.two", partial(export_estimator, ESTIMATORS[name], [0, 1])
        yield f"{name}.named", partial(export_estimator, ESTIMATORS[name], ["left", "right"])


def export_all(root, names=()):
    for name, export in exporters():
        folder = root / name
        if folder.exists() or (names and not {name, *name.split(".")} & {*names}):
            continue
        folder.mkdir(parents=True)
        try:
            with warnings.catch_warnings(action="ignore"):
                np.save(folder / "input0.npy", export(folder / "model.onnx"))
        except Exception as error:
            (folder / "refused").write_text(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    export_all(Path(sys.argv[1]), sys.argv[2:])
