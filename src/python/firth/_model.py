"""Running trained networks."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firth import _core, _strides
from firth._device_array import DeviceArray, array_in
from firth._devices import DeviceNames, device_text
from firth._errors import warn
from firth._places import Place, place_of, require_same_place
from firth._turns import Turns


class Model:
    """A network from an ONNX file, whose inputs and outputs are float32.

        model = firth.Model("eegnet.onnx")
        labels = model(windows).argmax(axis=1)

    `inputs` and `outputs` have the shape of each by its name, with None for a length that is free.
    A file that is damaged, or needs operators that firth lacks, is an OSError. Threads that share a
    Model take turns. A pickle or copy of it holds the file's path, and loads it again.

    Parameters
    ----------
    path
        The ONNX file. Weights in a file of their own are looked for in its folder.
    device, threads
        As for filter(). "auto" runs small batches on the CPU, and shares large ones with a GPU.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        device: DeviceNames | None = None,
        threads: int | None = None,
    ) -> None:
        if not hasattr(_core, "open_model"):
            raise RuntimeError("this firth was built with FIRTH_WITH_ML off, and runs no models")
        if not isinstance(path, str | PathLike):
            raise TypeError(f"a Model takes the path of an ONNX file, not {type(path).__name__}")
        name: str | None = device_text(device)
        self._model = _core.open_model(path, {"device": name, "threads": threads})
        self._reopen = partial(Model, Path(path).absolute(), device=name, threads=threads)
        self._turns, self._device = Turns(), name
        self.inputs, self.outputs = self._model.inputs(), self._model.outputs()

    def __call__(self, *inputs: ArrayLike | DeviceArray) -> Any:
        """The output of a model that has just one, for arrays in the order of `inputs`."""
        if len(self.outputs) != 1:
            raise ValueError(f"the model has the outputs {list(self.outputs)}: use run()")
        if any(isinstance(each, Mapping) for each in inputs):
            raise TypeError("calling a model takes arrays; run() takes them by name")
        [output] = self._run(inputs).values()
        return output

    def run(self, inputs: Mapping[str, ArrayLike | DeviceArray]) -> dict[str, Any]:
        """Every output by its name, for every input by its name."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"run() takes a dict of {list(self.inputs)}; for arrays, use model(x)")
        if set(inputs) != set(self.inputs):
            raise ValueError(f"the model takes {list(self.inputs)}, and was given {list(inputs)}")
        return self._run(inputs[name] for name in self.inputs)

    @property
    def device(self) -> str:
        """Where the work has run."""
        with self._turns.lock:
            return self._model.device()

    def __repr__(self) -> str:
        return f"<firth.Model: {self.inputs} -> {self.outputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def _run(self, inputs: Iterable[Any]) -> dict[str, Any]:
        arrays = list(inputs)
        if place := next(
            (place_of(each) for each in arrays if isinstance(each, DeviceArray)), None
        ):
            return self._run_on(place, arrays)
        arrays = [np.asarray(each) for each in arrays]
        for array in arrays:
            if array.dtype.type is not np.float32:
                raise TypeError(f"a model takes float32, not {array.dtype}: use .astype('float32')")
        with self._turns.lock:
            outputs = self._model.run([np.require(each, np.float32, ["C", "A"]) for each in arrays])
            news = self._model.new_warnings()
        warn(news)
        return outputs

    def _run_on(self, place: Place, arrays: list[DeviceArray]) -> dict[str, DeviceArray]:
        place.require_device(self._device)
        for array in arrays:
            require_same_place("one input", place_of(array), "another", place)
            if array.dtype != np.float32:
                raise TypeError(f"a model takes float32, not {array.dtype}")
        inputs = [(array.shape, array._dense_from_start()._memory) for array in arrays]
        with self._turns.lock:
            outputs = self._model.run_on_device(place.home.shared, inputs)
        return {
            name: array_in(place.home, memory, np.dtype("float32"), 0, shape, _strides.dense(shape))
            for name, (shape, memory) in zip(self.outputs, outputs, strict=True)
        }
