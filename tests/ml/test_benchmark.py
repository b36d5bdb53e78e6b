"""bench/ml.py runs, and finds firth's outputs right."""

import json
import subprocess
import sys

from ml_support import DEVICES, FIRTH, ROOT


def test_products_and_moves_are_measured_on_both_back_ends(tmp_path):
    command = [sys.executable, ROOT / "bench/ml.py", "product", "memory", "--bin", FIRTH.parent]
    command += ["--devices", ",".join(DEVICES), "--shrink", "128", "--seconds", "0"]
    command += ["--clblast", "none", "--scratch", tmp_path, "--json", tmp_path / "results.json"]
    subprocess.run(command, check=True, timeout=300)

    cases = json.loads((tmp_path / "results.json").read_text())["cases"]
    assert len(cases) == 12
    for ours, *_ in cases.values():
        assert ours["name"] == "firth"
        assert ours["seconds"] > 0
        assert ours["error"] <= ours["tolerance"]
