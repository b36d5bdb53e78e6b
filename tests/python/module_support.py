"""Signals, recordings and float64 references, made with NumPy and SciPy alone."""

import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal


def noise(shape, dtype="float64", seed=0):
    values = np.random.default_rng(seed).uniform(-100, 100, shape)
    return (np.abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def random_taps(*shape, seed=1):
    """Not symmetric, so that correlation in place of convolution shows."""
    return np.random.default_rng(seed).uniform(-1, 1, shape) / np.sqrt(shape[-1])


def symmetric_taps(*shape, seed=1):
    taps = random_taps(*shape, seed=seed)
    return (taps + taps[..., ::-1]) / 2


def _one_channel(x, taps, phase, pad):
    if phase == "causal":
        return signal.lfilter(taps, 1, x) if len(taps) < 64 else signal.convolve(x, taps)[: len(x)]
    reach = len(taps)
    if pad in (None, "reflect"):
        mirrored = min(reach, len(x) - 1)
        padded = np.pad(np.pad(x, mirrored, "reflect", reflect_type="odd"), reach - mirrored)
    else:
        padded = np.pad(x, reach, "edge" if pad == "edge" else "constant")
    return signal.convolve(padded, taps)[reach + (len(taps) - 1) // 2 :][: len(x)]


def expected(x, taps, axis=-1, *, phase="zero", pad=None, decimate=1):
    x = np.moveaxis(np.asarray(x, np.float64), axis, -1)
    taps = np.broadcast_to(taps, (*x.shape[:-1], np.shape(taps)[-1]))
    y = np.zeros(x.shape)
    for channel in np.ndindex(x.shape[:-1]) if x.size else ():
        y[channel] = _one_channel(x[channel], taps[channel], phase, pad)
    return np.moveaxis(y[..., ::decimate], -1, axis)


def assert_close(actual, reference, scale=None):
    """To firth's accuracy for the type of `actual`. `scale` is the size of a typical sample, for
    results so short that their own size says little."""
    actual = np.asarray(actual)
    assert actual.shape == reference.shape
    if actual.dtype.kind != "f":
        assert np.abs(actual - reference).max(initial=0) <= 1
        return
    size = np.linalg.norm(reference) if scale is None else scale * np.sqrt(reference.size)
    bound = 2e-6 if actual.itemsize == 4 else 1e-13
    assert np.linalg.norm(actual - reference) <= bound * size


def write_edf(path, channels, onsets=None):
    """`channels` is {name: (frames a second, int16 samples)}, and a sample is 0.1 uV. With an
    onset for each second, it is EDF+D."""
    channels = dict(channels)
    records = next(len(samples) // rate for rate, samples in channels.values())
    if onsets is not None:
        stamps = b"".join(f"+{onset}\x14\x14".encode().ljust(32, b"\0") for onset in onsets)
        channels["EDF Annotations"] = (16, np.frombuffer(stamps, "<i2"))
    count = len(channels)
    header = f"{0:<8}{'X X X X':80}{'Startdate X X X X':80}01.01.2000.00.00{256 * (count + 1):<8}"
    header += f"{'' if onsets is None else 'EDF+D':44}{records:<8}{1:<8}{count:<4}"
    header += "".join(f"{name:16}" for name in channels) + " " * 80 * count
    for field in ("uV", -3276.8, 3276.7, -32768, 32767):
        header += f"{field:<8}" * count
    header += " " * 80 * count + "".join(f"{rate:<8}" for rate, _ in channels.values())
    rows = [np.asarray(x, "<i2").reshape(records, rate) for rate, x in channels.values()]
    path.write_bytes((header + " " * 32 * count).encode() + np.hstack(rows).tobytes())
    return path


def run_python(script, *arguments):
    """What a fresh interpreter prints. It must end in time, and in silence."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.strip()


def on_cuda(name):
    """What the tests need of "torch" or "cupy". It skips the test if that has no GPU."""
    library = pytest.importorskip(name)
    cuda = library.cuda
    if not cuda.is_available():
        pytest.skip(f"{name} finds no NVIDIA GPU")
    if name == "torch":
        return SimpleNamespace(
            up=lambda x: library.from_numpy(x).cuda(),
            down=lambda x: library.Tensor.cpu(x).numpy(),
            stream=cuda.Stream,
            use=cuda.stream,
            is_done=cuda.Stream.query,
            keep_busy=cuda._sleep,
            wait=cuda.synchronize,
        )
    spin = library.RawKernel(
        'extern "C" __global__ void spin(long long cycles) {'
        "  for (const long long start = clock64(); clock64() - start < cycles;) {} }",
        "spin",
    )
    return SimpleNamespace(
        up=library.asarray,
        down=library.ndarray.get,
        stream=lambda: cuda.Stream(non_blocking=True),
        use=lambda stream: stream,
        is_done=lambda stream: stream.done,
        keep_busy=lambda cycles: spin((1,), (1,), (np.int64(cycles),)),
        wait=cuda.runtime.deviceSynchronize,
    )


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def windows_of(x, rate, seconds, hop):
    """Windows × channels × frames."""
    length = round(seconds * rate)
    starts = np.floor(np.arange(x.shape[1]) * hop * rate + 0.5).astype(int)
    return np.array([x[:, at : at + length] for at in starts if at + length <= x.shape[1]], float)


def welch_power(windows, rate, bands):
    """Channels and bands × windows."""
    f, density = signal.welch(windows, rate, nperseg=min(round(4 * rate), windows.shape[-1]))
    sums = [density[..., (low <= f) & (f < high)].sum(-1) * f[1] for low, high in bands]
    return np.stack(sums, -1).reshape(len(windows), -1).T
