"""Peers on PyTorch. Times are the host's, to the end of the device's work, as firth's are."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional

from driver.array_job import Job, Outcome, check_copied, check_filtered, timed

DEVICE = "cuda"


@cache
def device_noise(channels: int, frames: int) -> Any:
    torch.manual_seed(2)
    return torch.rand(channels, frames, dtype=torch.float32, device=DEVICE) - 0.5


def timed_on_device(action: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    def call() -> Any:
        result = action()
        torch.cuda.synchronize()
        return result

    return timed(call, seconds)


def run_filter(job: Job, action: Callable[[], Any], detail: str) -> Outcome:
    seconds, y = timed_on_device(action, job.seconds)
    x, rows = device_noise(job.channels, job.frames), job.checked_channels()
    accuracy = check_filtered(job, x[rows].cpu().numpy(), y[rows].cpu().numpy())
    return Outcome(seconds, *accuracy, detail)


def conv1d(job: Job) -> Outcome:
    torch.backends.cudnn.allow_tf32 = False  # By default it may round inputs to 10 bits.
    x = device_noise(job.channels, job.frames)[None]
    taps = torch.from_numpy(job.coefficients()).to(DEVICE)
    weights = taps.flip(0).repeat(job.channels, 1, 1)  # conv1d correlates.

    def call() -> Any:
        y = functional.conv1d(x, weights, padding=job.taps - 1, groups=job.channels)
        return y[0, :, : job.frames]

    return run_filter(job, call, "depthwise")


def overlap_save(x: Any, response: Any, taps: int, size: int) -> Any:
    """`response` is already divided by `size`, which saves the inverse transform a pass."""
    channels, frames = x.shape
    hop = size - (taps - 1)
    blocks = functional.pad(x, (taps - 1, -frames % hop)).unfold(1, size, hop)
    spectra = torch.fft.rfft(blocks).mul_(response)
    y = torch.fft.irfft(spectra, size, norm="forward")
    return y[:, :, taps - 1 :].reshape(channels, -1)[:, :frames]


def fft(job: Job) -> Outcome:
    x = device_noise(job.channels, job.frames)
    taps = torch.from_numpy(job.coefficients()).to(DEVICE)
    smallest = (job.taps * 5 // 4).bit_length()
    largest = min(max(32 * job.taps, 8192), job.frames + job.taps).bit_length()
    calls = {
        size: partial(overlap_save, x, torch.fft.rfft(taps, size, norm="forward"), job.taps, size)
        for size in (2**power for power in range(smallest, max(smallest, largest) + 1))
    }
    best = min(calls, key=lambda size: timed_on_device(calls[size], 0)[0])
    return run_filter(job, calls[best], f"overlap-save, {best} points")


def device_copy(job: Job) -> Outcome:
    x, rows = device_noise(job.channels, job.frames), job.checked_channels()
    y = torch.zeros_like(x)
    seconds, _ = timed_on_device(lambda: y.copy_(x), job.seconds)
    return Outcome(seconds, *check_copied(x[rows].cpu().numpy(), y[rows].cpu().numpy()))


def bus(job: Job) -> Outcome:
    """As many bytes as the job has, to the device and from it at once, in pinned memory."""
    shape, dtype = (job.channels, job.frames), getattr(torch, job.type)
    outbound = torch.randint(1, 1000, shape, dtype=dtype, device=DEVICE)
    inbound = torch.zeros_like(outbound)
    source, target = (torch.empty(shape, dtype=dtype, pin_memory=True) for _ in range(2))
    source.copy_(outbound)
    torch.cuda.synchronize()
    transfers = [(torch.cuda.Stream(), inbound, source), (torch.cuda.Stream(), target, outbound)]

    def call() -> None:
        for stream, destination, origin in transfers:
            with torch.cuda.stream(stream):
                destination.copy_(origin, non_blocking=True)

    seconds, _ = timed_on_device(call, job.seconds)
    rows = job.checked_channels()
    accuracy = check_copied(inbound[rows].cpu().numpy(), target[rows].numpy())
    return Outcome(seconds, *accuracy, "pinned, both ways at once")
