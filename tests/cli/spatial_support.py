"""Caps and probes for the tests of what works across channels."""

from pathlib import Path

import mne
import numpy as np
import probeinterface
from spikeinterface.core import NumpyRecording
from support import noise

CAP = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2 M1 M2".split()  # noqa: SIM905


def cap_positions():
    """In metres, on a head whose centre is not the origin."""
    known = mne.channels.make_standard_montage("standard_1020").get_positions()["ch_pos"]
    return {name: known[name] for name in CAP}


def write_electrodes(positions, path="cap.tsv"):
    rows = ["\t".join([name, *map(str, at), "5"]) for name, at in positions.items()]
    Path(path).write_text("\n".join(["name\tx\ty\tz\timpedance", *rows, ""]))
    return path


def read_raw(path, bads=()):
    raw = mne.io.read_raw(path, preload=True, eog=["EOG"], verbose="ERROR")
    raw.info["bads"] = list(bads)
    return raw


def microvolts(raw):
    return raw.get_data().T * 1e6


def write_probe(sites, shanks=1, path="probe.json"):
    """Two columns on each shank, with the channels wired in no order."""
    number = np.arange(sites)
    shank, place = number % shanks, number // shanks
    probe = probeinterface.Probe(ndim=2, si_units="um")
    probe.set_contacts(
        np.c_[250 * shank + 32 * (place % 2), 15 * (place // 2)], shank_ids=shank.astype(str)
    )
    probe.set_device_channel_indices(np.random.default_rng(1).permutation(sites))
    probeinterface.write_probeinterface(path, probe)
    order = np.argsort(probe.device_channel_indices)
    return probe.contact_positions[order], shank[order]


def correlated(frames, channels, dtype=np.float32):
    """Noise of which each channel shares some with its neighbour, and some with all."""
    own = noise(frames, channels, scale=20, dtype=float)
    return (own + np.roll(own, 1, axis=1) + noise(frames, 1, scale=40, seed=1)).astype(dtype)


def as_recording(samples, positions, rate=30000):
    recording = NumpyRecording(samples, rate)
    recording.set_dummy_probe_from_locations(positions)
    return recording
