"""Taps: designed from cut-offs, or read from a file."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from firth import _core
from firth._options import Cutoffs, PathLike, core_values


def design(rate: float, *, decimate: int = 1, **cutoffs: Unpack[Cutoffs]) -> NDArray[np.float64]:
    """Designs a linear-phase filter with an odd number of taps. Frequencies are in Hz.

    A pass band, a band-stop and notches may be given together, and make one filter.

    Parameters
    ----------
    rate
        The sampling rate.
    band, highpass, lowpass
        What to pass: between two frequencies, above one, or below one.
    bandstop, notch
        What to stop: between two frequencies, or narrowly around each of some.
    method
        "mne" gives the taps of MNE's create_filter, and "eeglab" follows pop_eegfiltnew; their
        cut-offs are the edges of the pass band. "butter" is a Butterworth filter run forward and
        backward, whose cut-offs are the −6 dB points. "catgt" has the gain of CatGT's Butterworth
        filter, whose cut-offs are the −3 dB points.
    transition, length, window
        The transitions' width (or, for "mne", the lower and the upper one), the number of taps,
        and the window, which is Hamming unless given. For "mne" and "eeglab".
    order
        Unless given, 5 for "butter" and 12 for "catgt".
    decimate
        The factor that the result will be decimated by. A low-pass is added if it would alias.
    """
    values = core_values(cutoffs, Cutoffs.__annotations__)
    return np.array(_core.design(float(rate), values | {"decimate": decimate}))


def anti_alias(factor: int) -> NDArray[np.float64]:
    """The low-pass for `decimate=factor`. It passes 80% of the new Nyquist frequency."""
    return np.array(_core.anti_alias(factor))


def read_taps(
    name: PathLike, *, scale: float | None = None, encoding: str | None = None
) -> NDArray[np.float64]:
    """Reads taps from text, .npy, .mat, .fcf, .coe or a C header, and multiplies them by `scale`.

    `name` is "FILE" or "FILE:VARIABLE". Per-channel taps come with a filter in each row. An IIR
    filter is refused with an OSError. `encoding` is that of a text file, if not UTF-8.
    """
    return np.array(_core.read_taps(name, {"scale": scale, "encoding": encoding}))
