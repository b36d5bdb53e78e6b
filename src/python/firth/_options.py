"""The keywords that several functions share. firth._core checks their values."""

import difflib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike

PathLike: TypeAlias = str | os.PathLike[str]
Picks: TypeAlias = str | int | Sequence[str | int]

Layout: TypeAlias = Literal["interleaved", "planar"]
Method: TypeAlias = Literal["mne", "eeglab", "butter", "catgt"]
Pad: TypeAlias = Literal["reflect", "edge", "zero"]
Phase: TypeAlias = Literal["causal", "zero", "minimum"]
Precision: TypeAlias = Literal["auto", "float32", "float64"]
Window: TypeAlias = Literal["hamming", "hann", "blackman"]


class Cutoffs(TypedDict, total=False):
    """As for firth.design()."""

    band: Sequence[float] | None
    highpass: float | None
    lowpass: float | None
    bandstop: Sequence[float] | None
    notch: float | Sequence[float] | None
    method: Method
    transition: float | Sequence[float] | None
    length: int | None
    window: Window | None
    order: int | None


class RawOptions(TypedDict, total=False):
    """What a file without a header cannot say of itself."""

    channels: int | None
    dtype: DTypeLike | None
    rate: float | None
    layout: Layout | None
    encoding: str | None


class JobOptions(Cutoffs, RawOptions, total=False):
    """The types of firth._core.JOB_KEYWORDS, for type checkers, and `progress`."""

    taps: ArrayLike | PathLike | None
    taps_scale: float | None
    phase: Phase | None
    pad: Pad | None
    decimate: int
    allow_trigger_loss: bool
    align_adc: bool
    reference: Literal["median", "mean"] | None
    pick: Picks | None
    skip: Picks | None
    out_dtype: DTypeLike | None
    overwrite: bool
    report: PathLike | None
    device: str | None
    threads: int | None
    precision: Precision
    progress: Callable[[int, int | None], object] | None


def refuse_unknown(given: Mapping[str, Any], known: Collection[str]) -> None:
    for keyword in given:
        if keyword not in known:
            meant = {"design": "method", "force": "overwrite"}.get(keyword, keyword)
            hint = "".join(
                f"; did you mean '{x}'?" for x in difflib.get_close_matches(meant, known, 1)
            )
            raise TypeError(f"unexpected keyword argument '{keyword}'{hint}")
