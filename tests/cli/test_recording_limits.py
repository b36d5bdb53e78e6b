"""What is past a parser's limit is refused by name, in little memory."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from recording_support import chunk, require_wav, write_brainvision, write_wav, write_wfdb
from support import Signal, measured, noise, write_edf

pytestmark = pytest.mark.usefixtures("workspace")


def edf_with_annotations(text, channels=1):
    notes = Signal("EDF Annotations", np.frombuffer(text, "<i2"))
    return write_edf("in.edf", [Signal("Cz", noise(10)), *[notes] * channels], 1, variant="EDF+C")


def many_edf_annotations():
    return edf_with_annotations(b"+0\x14\x14\0+0\x14" + b"a\x14" * 1_000_001)


def many_edf_annotation_channels():
    return edf_with_annotations(b"+0\x14\x14", 65)


def many_markers():
    header = write_brainvision("in", noise(10, 1))
    with Path("in.vmrk").open("ab") as markers:
        markers.write(b"M=,,1\r" * 1_000_000)
    return header


def many_epochs():
    samples = np.zeros((1_000_001, 1), np.int16)
    return write_brainvision("in", samples, SegmentationType="FIXTIME", SegmentDataPoints=1)


def many_beats():
    Path("in.atr").write_bytes(b"\x01\x04" * 5_000_001 + bytes(2))
    return write_wfdb("in", noise(10, 1))


def many_signal_files():
    Path("in.hea").write_text("in 257\n" + "".join(f"in{i}.dat 16\n" for i in range(257)))
    return "in.hea"


def many_cue_labels():
    require_wav()
    labels = chunk(b"labl", struct.pack("<I", 1)) * 100_001
    return write_wav("in.wav", noise(10, 1), after=chunk(b"LIST", b"adtl" + labels))


@pytest.mark.parametrize(
    ("make", "saying"),
    [
        (many_edf_annotations, "1,000,000 annotations"),
        (many_edf_annotation_channels, "64 annotation channels"),
        (many_markers, "1,000,000 lines"),
        (many_epochs, "1,000,000 segments"),
        (many_beats, "5,000,000 annotations"),
        (many_signal_files, "256 signal files"),
        (many_cue_labels, "100,000 chunks"),
    ],
)
def test_limit(make, saying):
    result = subprocess.run(measured("info", make()), capture_output=True, text=True, check=False)
    message, peak_kib = result.stderr.splitlines()
    assert result.returncode == 1 and f"the limit of {saying}" in message
    assert int(peak_kib) < 200_000
