"""Running trained networks."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth import _core
from firth._errors import warn
from firth._turns import Turns

_Floats: TypeAlias = NDArray[np.float32]
_Shapes: TypeAlias = dict[str, tuple[int | None, ...]]


class Model:
    """A network from an ONNX file, whose inputs and outputs are float32.

        model = firth.Model("eegnet.onnx")
        labels = model(windows).argmax(axis=1)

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
        self, path: str | PathLike[str], *, device: str | None = None, threads: int | None = None
    ) -> None:
        if not hasattr(_core, "open_model"):
            raise RuntimeError("this firth was built with FIRTH_WITH_ML off, and runs no models")
        if not isinstance(path, str | PathLike):
            raise TypeError(f"a Model takes the path of an ONNX file, not {type(path).__name__}")
        self._model = _core.open_model(path, {"device": device, "threads": threads})
        self._reopen = partial(Model, Path(path).absolute(), device=device, threads=threads)
        self._inputs = {name: tuple(shape) for name, shape in self._model.inputs()}
        self._outputs = {name: tuple(shape) for name, shape in self._model.outputs()}
        self._output_names = [name for name, _ in self._model.outputs()]
        self._turns = Turns()
        self._warnings_told = 0
        warn(self._new_warnings())

    def __call__(self, *inputs: ArrayLike) -> _Floats:
        """The output of a model that has just one, for arrays in the order of `inputs`."""
        if len(self._outputs) != 1:
            raise ValueError(f"the model has the outputs {list(self._outputs)}: use run()")
        if any(isinstance(each, Mapping) for each in inputs):
            raise TypeError("calling a model takes arrays; run() takes them by name")
        return self._run(inputs)[0]

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, _Floats]:
        """Every output by its name, for every input by its name."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"run() takes a dict of {list(self._inputs)}; for arrays, use model(x)")
        if set(inputs) != set(self._inputs):
            raise ValueError(f"the model takes {list(self._inputs)}, and was given {list(inputs)}")
        outputs = self._run(inputs[name] for name in self._inputs)
        return dict(zip(self._output_names, outputs, strict=True))

    @property
    def inputs(self) -> _Shapes:
        """Each input's name and shape, with None for a length that is free."""
        return dict(self._inputs)

    @property
    def outputs(self) -> _Shapes:
        """The same for each output."""
        return dict(self._outputs)

    @property
    def device(self) -> str:
        """Where the work has run."""
        with self._turns.lock:
            return self._model.device()

    def __repr__(self) -> str:
        return f"<firth.Model: {self._inputs} -> {self._outputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def _run(self, inputs: Iterable[ArrayLike]) -> list[_Floats]:
        arrays = [_as_floats(each) for each in inputs]
        with self._turns.lock:
            outputs = self._model.run(arrays)
            news = self._new_warnings()
        warn(news)
        return outputs

    def _new_warnings(self) -> list[str]:
        news = self._model.warnings()[self._warnings_told :]
        self._warnings_told += len(news)
        return news


def _as_floats(values: ArrayLike) -> _Floats:
    array = np.asarray(values)
    if array.dtype.type is not np.float32:
        raise TypeError(f"a model takes float32, not {array.dtype}: use .astype(numpy.float32)")
    if array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned:
        return array
    return array.astype(np.float32, order="C")
