"""EEGLAB datasets and matrices in .mat files, against MNE and SciPy."""

import shutil
from pathlib import Path

import h5py
import mne
import numpy as np
import pytest
from recorder_support import (
    assert_events,
    assert_past_limit,
    assert_values,
    column,
    info,
    job,
    recording,
    segments,
    values,
)
from scipy import io
from support import (
    Signal,
    annotations,
    as_json,
    assert_within,
    causal,
    corpus,
    filter_file,
    noise,
    refused,
    run,
    save_taps,
    warned,
    write_edf,
)

mne.set_log_level("ERROR")

SAMPLES = noise(3, 600, dtype=np.float32)
VERSIONS = ["6", "7", "7.3"]


@pytest.fixture(autouse=True)
def libraries(workspace):
    save("probe.mat", {"x": SAMPLES}, "7.3")
    if b"built without" in run("info", "probe.mat").stderr:
        pytest.skip("firth was built without matio or HDF5")


def add_hdf5(parent, name, value):
    """As MATLAB stores a dict, a list of dicts, text or numbers."""
    if isinstance(value, dict):
        member, kind = parent.create_group(name), "struct"
        for field, each in value.items():
            add_hdf5(member, field, each)
    elif isinstance(value, list):
        member, kind = parent.create_group(name), "struct"
        pool = parent.file.require_group("#refs#")
        for field in value[0]:
            references = [[add_hdf5(pool, str(len(pool)), each[field]).ref] for each in value]
            member.create_dataset(field, data=references, dtype=h5py.ref_dtype)
    else:
        is_text = isinstance(value, str)
        array = np.atleast_2d(np.frombuffer(value.encode("utf-16le"), "<u2") if is_text else value)
        kind = {"float64": "double", "float32": "single"}.get(array.dtype.name, array.dtype.name)
        kind = "char" if is_text else kind
        if array.size == 0:
            member = parent.create_dataset(name, data=np.zeros(2, np.uint64))
            member.attrs["MATLAB_empty"] = np.uint8(1)
        else:
            member = parent.create_dataset(name, data=array.T, compression="gzip")
    member.attrs["MATLAB_class"] = np.bytes_(kind)
    return member


def for_scipy(value):
    if isinstance(value, dict):
        return {field: for_scipy(each) for field, each in value.items()}
    if isinstance(value, list):
        return np.array([tuple(each.values()) for each in value], [(f, object) for f in value[0]])
    return value


def save(path, variables, version="7"):
    if version != "7.3":
        options = {"format": "4"} if version == "4" else {"do_compression": version == "7"}
        io.savemat(path, for_scipy(variables), appendmat=False, **options)
        return path
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            add_hdf5(file, name, value)
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def event(kind, latency, duration=0.0):
    return {"type": kind, "latency": float(latency), "duration": float(duration)}


def dataset(**changes):
    sites = [("Fz", "EEG", 60.0, 0.0), ("Auge ü", "EOG", 70.0, 30.0), ("T", "STIM", 1.0, 80.0)]
    return {
        "nbchan": 3.0,
        "pnts": 600.0,
        "trials": 1.0,
        "srate": 200.0,
        "data": SAMPLES,
        "chanlocs": [{"labels": n, "type": t, "X": x, "Y": y, "Z": 40.0} for n, t, x, y in sites],
        "event": [event("go", 11), event("stop", 300.25, 20)],
        **changes,
    }


def mne_places(raw):
    return np.array([each["loc"][:3] for each in raw.info["chs"]])


def assert_as_mne(path):
    raw, described = mne.io.read_raw_eeglab(path, preload=True), info(path)
    assert column(described, "name") == raw.ch_names
    assert set(column(described, "rate")) == {raw.info["sfreq"]}
    assert_events(described, [(a["onset"], a["description"]) for a in raw.annotations], 1e-6)
    everything = range(len(raw.ch_names))
    np.testing.assert_allclose(values(path, pick=everything), raw.get_data().T * 1e6, rtol=2e-7)
    return raw, described


def test_the_public_dataset_is_read_and_written_as_mne_reads_it():
    source = recording("eeglab/eeglab_data.set")
    raw, described = assert_as_mne(source)
    assert column(described, "type").count("eog") == 2
    assert warned(as_json("convert", source.with_suffix(".fdt"), "out.set"), "but not 'position'")
    assert Path("out.fdt").read_bytes() == source.with_suffix(".fdt").read_bytes()
    again, _ = assert_as_mne("out.set")
    assert_within(again.annotations.onset, raw.annotations.onset, 1e-6)
    eeg = [kind == "eeg" for kind in again.get_channel_types()]
    assert_within(mne_places(again)[eeg], mne_places(raw)[eeg], 1e-9)
    old, new = (io.loadmat(p, simplify_cells=True)["EEG"]["chanlocs"] for p in (source, "out.set"))
    for field in ("theta", "radius", "sph_theta", "sph_phi"):
        assert_within([each[field] for each in new[:30]], [each[field] for each in old[:30]], 1e-9)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("in_struct", "has_fdt"), [(True, False), (False, False), (False, True)])
def test_every_way_of_saving(version, in_struct, has_fdt):
    SAMPLES.T.tofile("in.fdt")
    fields = dataset(data="in.fdt") if has_fdt else dataset()
    raw, described = assert_as_mne(
        save("in.set", {"EEG": fields} if in_struct else fields, version)
    )
    assert column(described, "kind") == ["signal", "signal", "trigger"]
    assert column(described, "unit") == ["uV", "uV", ""]
    assert column(described, "type")[:2] == ["eeg", "eog"]
    assert_within(column(described, "position")[0], mne_places(raw)[0] * 1000, 1e-9)
    assert_within(column(described, "position")[1], [-30, 70, 40], 0)
    assert described["events"][1]["duration"] == pytest.approx(0.1)


def test_a_boundary_is_a_gap_of_its_duration():
    events = [event("boundary", 200.5, 100), event(7.0, 301), event(-99.0, 400.5, np.nan)]
    described = info(save("in.set", dataset(event=events)))
    assert_within(segments(described), [(0, 0), (200, 1.5), (400, 2.5)], 1e-12)
    assert_events(described, [(1.5, "boundary"), (2, "7"), (2.5, "boundary")])
    filter_file("in.set", "out.set", "--taps", save_taps([0.5, 0.25]), "--phase", "causal")
    raw = mne.io.read_raw_eeglab("out.set")
    expected = np.vstack([causal([0.5, 0.25], part) for part in np.split(SAMPLES[:2].T, 3)])
    assert_within(raw.get_data()[:2].T * 1e6, expected, 1e-3)
    assert_within(raw.annotations.onset * 200, [199.5, 300, 399.5], 1e-3)
    assert_within(raw.annotations.duration * 200, [100, 0, 0], 1e-3)


@pytest.mark.parametrize("version", VERSIONS)
def test_epochs_are_segments(version):
    data = SAMPLES.reshape(3, 4, 150).transpose(0, 2, 1)
    described = info(save("in.set", dataset(data=data, pnts=150.0, trials=4.0), version))
    assert segments(described)[:, 0].tolist() == [0, 150, 300, 450]
    assert_values(values("in.set"), SAMPLES[:2].T)


def test_another_format_is_written_in_microvolts_with_its_gap_and_start():
    stored = noise(300, 2)
    signals = [Signal("ECG", stored[:, 0], unit="mV"), Signal("SpO2", stored[:, 1], unit="%")]
    write_edf("in.edf", [*signals, annotations([0, 1, 5])], 3, variant="EDF+D")
    as_json("convert", "in.edf", "out.set")
    raw = mne.io.read_raw_eeglab("out.set")
    assert raw.get_channel_types() == ["ecg", "misc"] and raw.get_montage() is None
    expected = [signals[0].physical * 1000, signals[1].physical]
    np.testing.assert_allclose(raw.get_data() * 1e6, expected, rtol=2e-7, atol=1e-6)
    assert list(raw.annotations.description) == ["note", "note", "boundary", "note"]
    assert_within(raw.annotations.onset * 100, [0, 100, 199.5, 200], 1e-3)
    start = io.loadmat("out.set", simplify_cells=True)["EEG"]["etc"]["T0"]
    assert start.tolist() == [2020, 1, 1, 0, 0, 0]
    described = info("out.set")
    as_json("convert", "out.set", "again.set")
    assert io.loadmat("again.set", simplify_cells=True)["EEG"]["etc"]["T0"][0] == 2020
    assert (column(described, "unit"), column(described, "type")) == (["uV", "%"], ["ecg", "level"])
    assert_within(segments(described), [(0, 0), (200, 5)], 1e-12)
    refused("in.edf", "int.set", "--band", 1, 9, "--out-dtype", "int16", saying="only float32")


def test_samples_are_looked_for_only_beside_the_dataset():
    Path("elsewhere").mkdir()
    SAMPLES.T.tofile("elsewhere/old.fdt")
    save("in.set", dataset(data=str(Path("elsewhere/old.fdt").resolve())))
    refused("in.set", *job(), saying="not beside it")
    shutil.copy("elsewhere/old.fdt", "in.fdt")
    assert warned(info("in.set"), "in.fdt is read")
    shutil.copy("in.fdt", "old.fdt")
    refused("in.set", *job(), saying="move one of them")
    refused(save("in.set", dataset(data="notes.txt")), *job(), saying="only .fdt")


def test_samples_that_disagree_with_the_dataset():
    SAMPLES.T[:250].tofile("in.fdt")
    assert warned(info(save("in.set", dataset(data="in.fdt"))), "after 250 of its 600")
    assert_values(values("in.set"), SAMPLES[:2, :250].T)
    refused(save("in.set", dataset(data="in.fdt", pnts=200.0)), *job(), saying="belong together")
    refused(save("in.set", dataset(nbchan=4.0)), *job(), saying="not 4 channels")
    assert warned(info(save("in.set", dataset(nbchan=2.0, data=SAMPLES[:2]))), "chanlocs")
    refused(save("in.set", {"x": SAMPLES}), *job(), saying="EEGLAB dataset")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_dataset_that_is_cut_off(version):
    Path("cut.set").write_bytes(Path(save("in.set", dataset(), version)).read_bytes()[:3000])
    refused("cut.set", *job(), saying="ends at byte 3,000")


def test_the_limits():
    assert_past_limit(save("in.set", dataset(nbchan=1e9)), "65,536")
    assert_past_limit(save("in.set", dataset(pnts=1e14)), "past the limit")
    assert_past_limit(save("in.mat", {"x": np.zeros((3000, 2049))}), "2,048 channels")


@pytest.mark.parametrize("version", ["4", *VERSIONS])
@pytest.mark.parametrize("dtype", [np.float64, np.int16, np.uint8])
def test_a_matrix_either_way_round(version, dtype):
    x = noise(70_000, 3).astype(dtype)
    save("in.mat", {"x": x, "Fs": 250.0}, version)
    assert column(info("in.mat"), "rate") == [250] * 3
    assert_values(values("in.mat"), x)
    save("rows.mat", {"x": x.T}, version)
    assert_values(values("rows.mat", "--layout", "planar"), x)


@pytest.mark.parametrize("rate", [1e-300, 1e300])
def test_a_rate_that_no_recording_has(rate):
    refused(save("in.set", dataset(srate=rate)), *job(), saying="'srate' is not a rate")
    save("in.mat", {"x": SAMPLES.T, "Fs": rate})
    refused("in.mat", "out.npy", "--lowpass", 0.1, saying="--rate")


def test_a_compressed_matrix_is_read_again_for_a_second_pass():
    x = noise(50_000, 3, scale=1e-3, dtype=np.float64)
    summary = as_json("convert", save("in.mat", {"x": x}), "out.bdf", "--rate", 500)
    assert summary["passes"] == 2
    assert_within(mne.io.read_raw_bdf("out.bdf").get_data().T, x, 1e-8)


def test_damage_in_a_compressed_matrix_is_found():
    data = bytearray(Path(save("in.mat", {"x": SAMPLES.T})).read_bytes())
    data[len(data) // 2] ^= 1
    Path("in.mat").write_bytes(data)
    refused("in.mat", *job(), saying="damaged")


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_choosing_a_matrix_and_its_rate(version):
    lab = {"eeg": SAMPLES.T, "sample_rate": 500.0}
    save("in.mat", {"lab": lab, "t": np.arange(9.0), "fs": 1.0, "srate": 2.0}, version)
    refused("in.mat", *job(), saying=["--stream", "lab.eeg: 600 x 3", "t: 1 x 9"])
    assert column(info("in.mat", "--stream", "lab.eeg"), "rate") == [500] * 3
    assert column(info("in.mat", "--stream", "lab.eeg", "--rate", 40), "rate") == [40] * 3
    assert_values(values("in.mat", "--stream", "t"), np.c_[:9.0])
    refused("in.mat", "out.npy", "--stream", "t", "--lowpass", 0.1, saying="--rate")
    refused(save("in.mat", {"x": SAMPLES}, version), *job(), saying="either axis may be time")


def test_the_public_matrices():
    for path in corpus("mat").glob("testdouble_*.mat"):
        assert_values(values(path), io.loadmat(path)["testdouble"].T)
    assert_values(values(corpus("mat/testhdf5_7.4_GLNX86.mat")), np.c_[:9] * np.pi / 4)
    for name in ("test_bdf_eeglab", "test_uneven_samp"):
        path = corpus(f"mat/{name}.mat")
        assert_values(values(path, "--layout", "planar"), io.loadmat(path)["data"].T)
    for name, variable in (("testmatrix", "testmatrix"), ("testmulti", "a")):
        path = corpus(f"mat/{name}_7.4_GLNX86.mat")
        assert_values(values(path, "--stream", variable), io.loadmat(path)[variable])
    path = corpus("mat/teststruct_7.4_GLNX86.mat")
    assert_values(values(path), io.loadmat(path)["teststruct"]["doublefield"].item().T)
    refused(corpus("mat/testcomplex_7.4_GLNX86.mat"), *job(), saying="real numbers")
