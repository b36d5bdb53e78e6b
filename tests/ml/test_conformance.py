"""ONNX's own test cases, for every operator that docs/ml.md claims, on both back ends.

firth's inputs and outputs are float32. So a case's integer inputs become constants, its truth
values are passed as 1 and 0, and outputs of other types are cast.
"""

import importlib
import pkgutil
import re
import warnings

import numpy as np
import onnx
import pytest
from ml_support import DEVICES, ROOT, run_cases, save_case
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case import node as node_cases

DOCS = (ROOT / "docs/ml.md").read_text()
HELD_TYPES = {TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL}


def table_rows(heading):
    section = DOCS.split(f"# {heading}\n")[1].split("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


OPERATORS = {name for row in table_rows("Operators") for name in quoted(row[1])}
LEFT_OUT = [name for row in table_rows("Conformance") for name in quoted(row[0])]


def standard_cases():
    """Those of one claimed operator. Importing a module makes its cases, which takes time."""
    wanted = {name.lower() for name in OPERATORS} | {"batchnorm", "instancenorm"}
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(node_cases.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{node_cases.__name__}.{module.name}")
    return [
        case
        for case in node_cases._NodeTestCases
        if "_expanded" not in case.name and case.model.graph.node[0].op_type in OPERATORS
    ]


def has_other_types(case):
    ports = [*case.model.graph.input, *case.model.graph.output]
    return any(port.type.tensor_type.elem_type not in HELD_TYPES for port in ports)


def is_left_out(case):
    name = case.name.removeprefix("test_")
    return any(re.fullmatch(pattern.replace("*", ".*"), name) for pattern in LEFT_OUT)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def is_setting(case, name, value):
    """Whether an input becomes a constant."""
    operator = case.model.graph.node[0].op_type
    if operator == "Pad":
        return name in ("pads", "axes")
    gives_integers = as_array(case.data_sets[0][1][0]).dtype.kind == "i"
    return value.dtype.kind == "i" or gives_integers or (operator == "Dropout" and name != "x")


def in_float32(case):
    """The model and its inputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    # A case has the opset in which its operator last changed, and these three are older than 13.
    if graph.node[0].op_type in ("And", "Not", "Or"):
        model.opset_import[0].version = max(model.opset_import[0].version, 13)
    inputs = []
    for port, value in zip(list(graph.input), map(as_array, case.data_sets[0][0]), strict=True):
        if is_setting(case, port.name, value):
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            graph.input.remove(port)
        else:
            port.type.tensor_type.elem_type = TensorProto.FLOAT
            inputs.append(value.astype(np.float32))
    for port in graph.output:
        graph.node.append(helper.make_node("Cast", [port.name], [f"{port.name}_float"], to=1))
        port.name += "_float"
        port.type.tensor_type.elem_type = TensorProto.FLOAT
    return model, inputs


def objection(case, outputs):
    if isinstance(outputs, str):
        return outputs
    try:
        for found, expected in zip(outputs, map(as_array, case.data_sets[0][1]), strict=True):
            expected = expected.astype(np.float32)
            np.testing.assert_allclose(found, expected, case.rtol, case.atol, strict=True)
    except AssertionError as error:
        return str(error)
    return None


def test_the_docs_list_the_operators_that_there_are():
    sources = "".join(path.read_text() for path in (ROOT / "src/ml/operators").glob("*.cpp"))
    assert set(re.findall(r'^      \{"(\w+)", ', sources, re.MULTILINE)) == OPERATORS


@pytest.mark.parametrize("device", DEVICES)
def test_every_case_passes_or_is_refused_as_the_docs_say(device, tmp_path):
    cases = [case for case in standard_cases() if not has_other_types(case)]
    cases = [case for case in cases if case.name != "test_reduce_max_empty_set_bool"]
    for case in cases:
        save_case(tmp_path / case.name, *in_float32(case))
    results = run_cases([tmp_path / case.name for case in cases], device)

    failures = {}
    passed = []
    for case, outputs in zip(cases, results, strict=True):
        if is_left_out(case):
            if not isinstance(outputs, str):
                failures[case.name] = "it is said to be left out, and was not refused"
        elif problem := objection(case, outputs):
            failures[case.name] = problem
        else:
            passed.append(case.model.graph.node[0].op_type)
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    # Those two have no case in these types. Exported networks have both, and each case has a Cast.
    assert set(passed) == OPERATORS - {"Cast", "ReduceProd"}
    print(f"{len(passed)} passed, {len(cases) - len(passed)} refused")
