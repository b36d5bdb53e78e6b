"""PyTorch's and CuPy's arrays on an NVIDIA GPU. test_resident.py runs on them too."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from module_support import (
    assert_close,
    expected,
    noise,
    on_cuda,
    random_taps,
    relative_error,
    run_python,
)
from scipy import signal

import firth

TAPS = random_taps(31)
RATE = 30000
SITES = [
    firth.Channel(
        name=f"site{i}",
        type="ephys",
        position=(i % 2 * 32, i // 2 * 20),
        adc_delay=i % 12 / 13,
        bad=i == 5,
    )
    for i in range(96)
]


def elsewhere(memory):
    """An array of some other library, in the kind of memory that DLPack has this number for."""
    return SimpleNamespace(__dlpack_device__=lambda: (memory, 0))


def test_other_gpus_and_libraries_are_refused_and_not_copied():
    with pytest.raises(firth.DeviceError, match="only with arrays on an NVIDIA GPU"):
        firth.filter(elsewhere(10), TAPS, phase="causal")
    with pytest.raises(TypeError, match="PyTorch and CuPy, not SimpleNamespace"):
        firth.Fir(TAPS).process(elsewhere(2))


def test_an_array_of_another_library_on_the_host_is_read_as_ever():
    class OnHost(list):
        def __dlpack_device__(self):
            return 1, 0

    x = noise(100)
    assert_close(firth.filter(OnHost(x), TAPS, phase="causal"), expected(x, TAPS, phase="causal"))


def test_a_missing_driver_or_gpu_is_named():
    script = """
        import sys, types, firth

        class ndarray:
            def __dlpack_device__(self):
                return 2, 999

        sys.modules["cupy"] = types.SimpleNamespace(ndarray=ndarray)
        try:
            firth.filter(ndarray(), [1.0])
        except firth.DeviceError as error:
            print(error)
    """
    reasons = ("CUDA's driver cannot be loaded: ", "CUDA could not ", "firth cannot use CUDA")
    assert run_python(script).startswith(reasons)


def test_the_quick_tests_pass_on_a_stand_in_for_the_gpu(tmp_path):
    """All of firth's side runs there, but for the loading of real PTX."""
    driver, here = Path(os.environ.get("FIRTH_BIN", "")).parent / "fake_cuda", Path(__file__).parent
    if not driver.is_dir():
        pytest.skip("the folder fake_cuda is not beside FIRTH_BIN")
    settings = {
        "LD_LIBRARY_PATH": str(driver),
        "PYTHONPATH": os.pathsep.join([str(here / "fake_cuda"), *sys.path]),
        "FIRTH_CACHE_DIR": str(tmp_path),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    chosen = "cupy and not (float64 or each_method or each_stage or recursive_passes)"
    command = [sys.executable, "-m", "pytest", "-k", chosen, __file__, here / "test_resident.py"]
    process = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert process.returncode == 0 and "skipped" not in process.stdout, process.stdout


@pytest.fixture(params=["torch", "cupy"])
def library(request):
    return on_cuda(request.param)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("length", [5, 511, 2047, 8191, 33001])
def test_each_method_of_filtering_matches_scipy(library, length, axis, dtype):
    x, taps = noise((8, 100_000) if axis else (100_000, 8), dtype), random_taps(length)
    y = firth.filter(library.up(x), taps, axis, phase="causal")
    assert_close(library.down(y), expected(x, taps, axis, phase="causal"))


# The CPU's results are held to their references in the tests of each step.
@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize(
    "options",
    [
        {"band": (300, 6000)},
        {"lowpass": 400, "decimate": 12},
        {"band": (300, 6000), "method": "butter", "order": 5, "phase": "causal"},
        {"resample": 12500},
        {"align_adc": True},
        {"interpolate": True},
        {"reference": "median"},
        {"reference": "mean", "pick": range(50)},
        {"reference": "local", "radius": (30, 100)},
        {"destripe": True},
        {"matrix": random_taps(40, 96)},
        {"band": (300, 6000), "envelope": True},
        {"gain": 2.5},
    ],
    ids=lambda options: "-".join(options),
)
def test_each_stage_matches_the_cpu(library, options, dtype):
    x, settings = noise((30000, 96), dtype), {"rate": RATE, "axis": 0, "channels": SITES}
    y = library.down(firth.apply(library.up(x), options, **settings))
    wanted = firth.apply(x.astype(float), options, device="cpu", **settings)
    assert relative_error(y, wanted) < (1e-9 if dtype == "float64" else 1e-5)


@pytest.mark.parametrize(("dtype", "bound"), [("int16", 1e-5), ("float64", 1e-6)])
def test_two_recursive_passes_match_scipy(library, dtype, bound):
    """The bounds are those of docs/steps.md."""
    x, sos = noise((30000, 96), dtype), signal.butter(4, 300, "high", fs=RATE, output="sos")
    step = firth.Step(highpass=300, method="butter", order=4, phase="filtfilt")
    wanted = signal.sosfiltfilt(sos, x.astype(float), axis=0)
    on_gpu = library.down(firth.apply(library.up(x), step, rate=RATE, axis=0))
    assert relative_error(on_gpu, wanted) < bound
    assert relative_error(firth.apply(x, step, rate=RATE, axis=0, device="cpu"), wanted) < bound


@pytest.mark.parametrize("streaming", [False, True])
def test_work_is_in_order_on_side_streams(library, streaming):
    """Each block is written late on a stream of its own, and is gone straight after the call."""
    x, fir = noise((2, 4, 50_000), "float32"), firth.Fir(TAPS, 4)
    run = fir.process if streaming else lambda block: firth.filter(block, TAPS, phase="causal")
    sources, streams = library.up(x), [library.stream() for _ in x]
    for is_warm in (False, True):
        fir.reset()
        blocks, results = library.up(np.zeros_like(x)), library.up(np.zeros_like(x))
        library.wait()
        for index, stream in enumerate(streams):
            with library.use(stream):
                library.keep_busy(2 * 10**9 if is_warm and index == 0 else 1)
                blocks[index] = sources[index]
                results[index] = run(blocks[index])
                blocks[index] = 0
        assert not (is_warm and library.is_done(streams[0])), "firth has waited for the stream"
        library.wait()
    whole = expected(np.hstack(x), TAPS, phase="causal")
    wanted = np.stack(np.hsplit(whole, 2)) if streaming else expected(x, TAPS, phase="causal")
    assert_close(library.down(results), wanted)


def test_nothing_goes_to_the_host(library):
    x = library.up(noise((4, 5000), "float32"))
    steps = [firth.Step(band=(300, 6000), method="butter"), firth.Step(reference="median")]
    firth.apply(x, steps, rate=RATE)
    before = firth.transfers()
    assert type(firth.apply(x, steps, rate=RATE)) is type(x)
    assert firth.transfers() == before


def test_cupy_may_run_backwards():
    cupy, x = on_cuda("cupy"), noise((3, 1000), "float32")
    y = firth.filter(cupy.up(x)[::-1, ::-2], TAPS, phase="causal")
    assert_close(cupy.down(y), expected(x[::-1, ::-2], TAPS, phase="causal"))


def test_mistakes_with_tensors_are_named(opencl):
    x = on_cuda("torch").up(noise((2, 100), "float32"))
    with pytest.raises(TypeError, match=r"use detach\(\)"):
        firth.Fir(TAPS, 2).process(x.clone().requires_grad_())
    with pytest.raises(TypeError, match=r"float32 or float64, not torch\.bfloat16"):
        firth.Fir(TAPS, 2).process(x.bfloat16())
    with pytest.raises(ValueError, match=r"a DeviceArray on .* a PyTorch tensor on .*\(cuda:0\)"):
        firth.Fir(TAPS, 2).process(x, out=firth.DeviceArray((2, 100), "float32", opencl))
    cuda, fir = sys.modules["torch"].cuda, firth.Fir(TAPS, 2)
    fir.process(x)
    with cuda.graph(cuda.CUDAGraph()):
        x += 1
        with pytest.raises(ValueError, match="graph cannot capture"):
            fir.process(x)
