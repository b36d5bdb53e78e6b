"""What there is to run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from firth import _core


@dataclass(frozen=True, kw_only=True)
class Device:
    """Somewhere that work can run. Its `id` is the same in every run, and `device=` takes either.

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


DeviceNames: TypeAlias = str | Device | Sequence[str | Device]


def device_text(names: Any) -> Any:
    """DeviceNames as the command's `--device` spells them. Anything else is left as it is."""
    listed = names if isinstance(names, list | tuple) else [names]
    if not listed or not all(isinstance(each, str | Device) for each in listed):
        return names
    return ",".join(each.id if isinstance(each, Device) else each for each in listed)


def devices() -> list[Device]:
    """The native back end, whose id is "cpu", and then every OpenCL device.

    If one is missing, the command `firth doctor` says why. A process that was forked after OpenCL
    had started has only the first.
    """
    native = Device(id="cpu", name=_core.native_device(), type="native")
    return [native, *(Device(**device) for device in _core.opencl_devices())]
