"""ONNX's own test cases, for the operators that docs/ml.md lists."""

import functools
import importlib
import pkgutil
import re
import warnings

import numpy as np
import onnx
from ml_support import ROOT
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case import node as node_cases

SECTION = (ROOT / "docs/ml.md").read_text("utf-8").split("# Operators\n")[1].split("\n#")[0]
OPERATORS = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", SECTION, re.MULTILINE))))

HELD_TYPES = {
    getattr(TensorProto, name)
    for name in ("FLOAT", "BOOL", "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "INT64")
}

# The inputs that shapes depend on, which must be constants.
SETTINGS = (
    dict.fromkeys(("ConstantOfShape", "If", "Range"), (0, 1, 2))
    | dict.fromkeys(("CumSum", "DFT", "Dropout", "Expand", "Reshape", "Resize"), (1, 2, 3))
    | dict.fromkeys(("Slice", "Split", "Squeeze", "Tile", "Unsqueeze"), (1, 2, 3, 4))
    | dict.fromkeys(("OneHot", *(name for name in OPERATORS if name.startswith("Reduce"))), (1,))
    | dict.fromkeys(("Pad", "STFT"), (1, 3))
)

# Cases that must be refused with an error.
LEFT_OUT = (
    r"(averagepool|maxpool|convtranspose)_3d.*",
    r"maxpool_with_argmax_2d_precomputed_strides|maxpool_2d_uint8",
    r"batchnorm_.*_training_mode|training_dropout(_default.*|_mask)?",
    r"resize_.*(antialias|exclude_outside|tf_crop|not_larger|not_smaller).*",
    r"scatter(nd|_elements)_.*(multiply|mul|max|min|mean).*",
)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def operator_of(case):
    return case.model.graph.node[0].op_type


def is_left_out(case):
    return any(re.fullmatch(pattern, case.name.removeprefix("test_")) for pattern in LEFT_OUT)


def round_to_float32(case):
    for port in (*case.model.graph.input, *case.model.graph.output):
        if port.type.tensor_type.elem_type == TensorProto.DOUBLE:
            port.type.tensor_type.elem_type = TensorProto.FLOAT
    case.data_sets = [
        [
            [x.astype("f4") if x.dtype == float else x for x in map(as_array, arrays)]
            for arrays in case.data_sets[0]
        ]
    ]


@functools.cache
def standard_cases():
    """Those in types that firth has. Importing a module makes its cases, which takes time."""
    wanted = {name.lower() for name in OPERATORS} | {"batchnorm", "instancenorm", "rangeop"}
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.walk_packages(node_cases.__path__, f"{node_cases.__name__}."):
            if module.name.split(".")[-1].replace("_", "") in wanted:
                importlib.import_module(module.name)
    for case in node_cases._NodeTestCases:
        if operator_of(case) in ("CumSum", "Einsum", "ReduceLogSumExp"):  # Theirs are in float64.
            round_to_float32(case)
    return [
        case
        for case in node_cases._NodeTestCases
        if "_expanded" not in case.name
        and operator_of(case) in OPERATORS
        and all(
            port.type.tensor_type.elem_type in HELD_TYPES
            for port in (*case.model.graph.input, *case.model.graph.output)
        )
    ]


def with_settings(case):
    """The model with its settings as constants, and its other inputs by name."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, node = model.graph, model.graph.node[0]
    # A case has the opset in which its operator last changed, which may be older than any read.
    if model.opset_import[0].domain == "":
        model.opset_import[0].version = max(model.opset_import[0].version, 7)
    settings = {name for i, name in enumerate(node.input) if i in SETTINGS.get(node.op_type, ())}
    inputs = {}
    for port, value in zip(list(graph.input), map(as_array, case.data_sets[0][0]), strict=True):
        if port.name in settings:
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            graph.input.remove(port)
        else:
            inputs[port.name] = value
    return model, inputs
