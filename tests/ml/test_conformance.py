"""ONNX's own test cases, for every operator that docs/ml.md lists, on both back ends."""

import re

import numpy as np
import pytest
from ml_support import DEVICES, ROOT, run_cases, save_case
from standard_cases import (
    OPERATORS,
    as_array,
    is_left_out,
    operator_of,
    standard_cases,
    with_settings,
)

# These have no case in firth's types, and are in test_operators.py.
WITHOUT_CASES = {"Cast", "CastLike", "SequenceAt", "LinearClassifier", "LinearRegressor"}
WITHOUT_CASES |= {"Normalizer", "Scaler", "SVMClassifier", "ZipMap"}


def objection(case, outputs):
    if isinstance(outputs, str):
        return outputs
    try:
        for found, expected in zip(outputs, map(as_array, case.data_sets[0][1]), strict=True):
            tolerance = case.rtol if expected.dtype.kind == "f" else 0
            # These cases expect 2e-7, from their own rounding, where the exact result is 0.
            least = 1e-6 if "dft_inverse" in case.name else case.atol
            np.testing.assert_allclose(found, expected, tolerance, least, strict=True)
    except AssertionError as error:
        return str(error)
    return None


def test_the_docs_list_the_operators_that_there_are():
    sources = "".join(path.read_text() for path in (ROOT / "src/ml/operators").glob("*.cpp"))
    assert set(re.findall(r'^      \{"([A-Z]\w+)", [a-z]', sources, re.MULTILINE)) == OPERATORS


@pytest.mark.parametrize("device", DEVICES)
def test_every_case_passes_or_is_refused(device, tmp_path):
    cases = standard_cases()
    for case in cases:
        model, inputs = with_settings(case)
        save_case(tmp_path / case.name, model, inputs.values())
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
            passed.append(operator_of(case))
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    assert set(passed) == OPERATORS - WITHOUT_CASES
    print(f"{len(passed)} passed, {len(cases) - len(passed)} refused")
