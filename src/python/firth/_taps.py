"""Taps and sections: designed from cut-offs, or read from a file."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from firth import _core
from firth._options import Cutoffs, PathLike, core_values, with_keywords


def design(rate: float, *, decimate: int = 1, **cutoffs: Unpack[Cutoffs]) -> NDArray[np.float64]:
    """Designs a linear-phase filter with an odd number of taps. Frequencies are in Hz.

    A pass band, a band-stop and notches may be given together, and make one filter. With
    `decimate`, a low-pass is added if the result would alias. A recursive design is given as its
    impulse response, forward and backward.

    Parameters
    ----------
    """
    values = core_values(cutoffs, Cutoffs.__annotations__)
    return np.array(_core.design(float(rate), values | {"decimate": decimate}))


design.__doc__ = with_keywords(design.__doc__, Cutoffs.__annotations__)


def sections(rate: float, **cutoffs: Unpack[Cutoffs]) -> NDArray[np.float64]:
    """Designs a recursive filter, as rows of second-order sections for a Step's `iir` or for SciPy.

    The cut-offs and `order` are as for design().

    Parameters
    ----------
    method
        "butter" unless given, or "bessel", "cheby1", "cheby2" or "ellip", as SciPy's iirfilter.
    ripple, attenuation
        In dB. "cheby1" needs the first, "cheby2" the second, and "ellip" both.
    q
        Makes each notch one section, as SciPy's iirnotch, whose width is its frequency over this.
    """
    values = core_values(cutoffs, Cutoffs.__annotations__)
    return np.array(_core.sections(float(rate), {"method": "butter"} | values))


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
