"""Streaming multi-channel filtering, on CPU cores and any OpenCL GPU.

    taps = firth.design(rate=1000, band=(1, 40))
    y = firth.filter(x, taps)
    y = firth.apply(x, [firth.Step(band=(1, 40)), firth.Step(reference="mean")], rate=1000)
    firth.filter_file("in.edf", "out.edf", band=(1, 40))

The adapters are imported by name: firth.mne, firth.spikeinterface and firth.dask.
"""

from firth import _core
from firth._apply import apply
from firth._chain import Chain, Fir, Stream
from firth._device_array import DeviceArray, pinned_empty, to_device, transfers
from firth._devices import Device, devices
from firth._errors import BuildError, DeviceError, FirthWarning
from firth._filter import filter
from firth._jobs import ChannelSummary, FilterSummary, Summary, convert_file, filter_file
from firth._kernel import Kernel
from firth._kernel_arguments import Halo, Local, split_in, split_in_out, split_out
from firth._large import filter_into
from firth._model import Model
from firth._recording import Channel, Event, Recording, Samples, Segment, read
from firth._step import Step
from firth._study import FileResult, FoundFile, convert_files, filter_files, find_recordings
from firth._taps import anti_alias, design, read_taps, sections

__version__ = _core.VERSION

__all__ = [
    "BuildError",
    "Chain",
    "Channel",
    "ChannelSummary",
    "Device",
    "DeviceArray",
    "DeviceError",
    "Event",
    "FileResult",
    "FilterSummary",
    "Fir",
    "FirthWarning",
    "FoundFile",
    "Halo",
    "Kernel",
    "Local",
    "Model",
    "Recording",
    "Samples",
    "Segment",
    "Step",
    "Stream",
    "Summary",
    "anti_alias",
    "apply",
    "convert_file",
    "convert_files",
    "design",
    "devices",
    "filter",
    "filter_file",
    "filter_files",
    "filter_into",
    "find_recordings",
    "pinned_empty",
    "read",
    "read_taps",
    "sections",
    "split_in",
    "split_in_out",
    "split_out",
    "to_device",
    "transfers",
]

# Tracebacks, help() and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
