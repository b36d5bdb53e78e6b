"""What there is to run on."""

from dataclasses import dataclass
from typing import Literal

from firth import _core


@dataclass(frozen=True, kw_only=True)
class Device:
    """Somewhere that work can run. Its `id` is the same in every run, and is what `device=` takes.

    The last fields are OpenCL's, and `memory` is in bytes.
    """

    id: str
    name: str
    type: Literal["native", "gpu", "accelerator", "cpu", "other"]
    float64: bool = True
    available: bool = True
    platform: str | None = None
    memory: int | None = None
    max_group_size: int | None = None


def devices() -> list[Device]:
    """The native back end, whose id is "cpu", and then every OpenCL device.

    If one is missing, the command `firth doctor` says why. A process that was forked after OpenCL
    had started has only the first.
    """
    native = Device(id="cpu", name=_core.native_device(), type="native")
    return [native, *(Device(**device) for device in _core.opencl_devices())]
