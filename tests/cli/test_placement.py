"""Where `firth filter` works, and what it says of that."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import causal, filter_file, noise, relative_error, run, save_taps

pytestmark = pytest.mark.usefixtures("workspace")
TAPS = noise(101, scale=0.1, dtype=float)


def job(frames=20_000):
    np.save("in.npy", noise(frames, 4, dtype=np.float32))
    return ["in.npy", "out.npy", "--taps", save_taps(TAPS), "--force"]


def assert_right():
    assert relative_error(np.load("out.npy"), causal(TAPS, np.load("in.npy"))) < 2e-6


def test_explains_the_candidates_the_choice_and_the_shares():
    placement = filter_file(*job(), "--device", "auto")["filters"][0]["placement"]
    cpu, with_gpu = placement["candidates"]
    assert (cpu["chosen"], with_gpu["chosen"]) == (True, False)
    assert cpu["predicted_seconds"] < with_gpu["predicted_seconds"]
    assert [(share["device"], share["share"]) for share in placement["shares"]] == [
        (cpu["devices"], 1)
    ]
    text = run("filter", *job(), "--device", "auto", "--explain", "--quiet").stderr.decode()
    for words in ("chosen", "predicted", "no driver was loaded", "100%"):
        assert words in text


def test_a_list_of_devices_shares_the_work():
    summary = filter_file(*job(), "--device", "cpu,opencl")
    shares = summary["filters"][0]["placement"]["shares"]
    assert len(shares) == 2
    assert sum(share["share"] for share in shares) == pytest.approx(1)
    assert_right()


@pytest.mark.parametrize(("device", "loads"), [("auto", False), ("opencl", True)])
def test_a_short_job_loads_no_driver_unless_told_to(device, loads):
    env = {"LD_DEBUG": "files", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors"}
    result = run("filter", *job(), "--device", device, env=env)
    assert result.returncode == 0
    assert (b"libpocl" in result.stderr) == loads


def test_threads_follow_the_option_and_the_affinity():
    def device(*options, **how):
        return filter_file(*job(), *options, **how)["filters"][0]["device"]

    one_core = {min(os.sched_getaffinity(0))}
    assert device("--threads", 3).endswith("3 threads)")
    assert device(preexec_fn=lambda: os.sched_setaffinity(0, one_core)).endswith("1 thread)")


def test_a_damaged_or_unwritable_cost_model_changes_no_result(workspace):
    env = {"FIRTH_CACHE_DIR": str(workspace / "cache")}
    filter_file(*job(), "--device", "opencl", env=env)
    entries = list(Path("cache/costs").iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(b"\xff" * entry.stat().st_size)
    filter_file(*job(), "--device", "cpu,opencl", env=env)
    assert_right()
    filter_file(*job(), "--device", "cpu,opencl", env={"FIRTH_CACHE_DIR": "/dev/null/cache"})
    assert_right()
