"""firth.dask, in this process and on a cluster of two worker processes on the loopback address."""

import os
import signal
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from module_support import assert_close, expected, noise, symmetric_taps, write_edf

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

import firth.dask  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:decimating by", "ignore:the filter's")

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def client():
    # With no dashboard, the scheduler still answers checks of health, by default on port 8787.
    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        # A cluster gives up on a worker that takes 15 s to start again, as on a busy machine.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs=quiet,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def kill_once(token):
    """Makes a function that kills the first process to call it. Workers are sent it by value."""

    def kill():
        try:
            token.touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    return kill


@pytest.fixture
def recordings(tmp_path):
    return [
        write_edf(tmp_path / f"{seed}.edf", {"Cz": (200, noise(20_000, "int16", seed) * 50)})
        for seed in range(4)
    ]


def assert_same_as_one_machine(results, **options):
    for result in results:
        alone = result.input.with_suffix(".alone.edf")
        firth.filter_file(result.input, alone, **options)
        assert result.outcome == "done"
        assert result.output.read_bytes() == alone.read_bytes()
    assert sorted(results[0].output.parent.iterdir()) == [result.output for result in results]


@settings(max_examples=60)
@given(
    array_shapes(max_dims=3, max_side=3),
    st.sampled_from([1, 2, 8, 31]),
    st.sampled_from([{}, {"phase": "causal"}, {"pad": "edge"}]),
    st.sampled_from([1, 2, 7, 40]),
    st.data(),
)
def test_any_chunks_agree_with_scipy(shape, length, mode, factor, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    shape = (*shape[:axis], data.draw(st.sampled_from([1, 20, 333, 600])), *shape[axis + 1 :])
    cuts = [
        sorted(data.draw(st.sets(st.integers(0, size), max_size=5)) | {0, size}) for size in shape
    ]
    chunks = [tuple(b - a for a, b in pairwise(edges)) for edges in cuts]
    x = noise(shape, "int16")
    taps = symmetric_taps(*(np.delete(shape, axis) if data.draw(st.booleans()) else ()), length)

    y = firth.dask.filter(
        da.from_array(x, chunks), taps, axis, decimate=factor, device="cpu", **mode
    )
    reference = expected(x, taps, axis, decimate=factor, **mode)
    assert (y.shape, y.dtype) == (reference.shape, "float32")
    assert_close(y.compute(scheduler="sync"), reference, scale=100)
    assert_close(y[..., 1:-1].compute(scheduler="sync"), reference[..., 1:-1], scale=100)


def test_aliasing_is_warned_of_before_any_task_runs():
    with pytest.warns(firth.FirthWarning, match="will alias"):
        firth.dask.filter(da.ones(100, chunks=10), [1], decimate=2)


def test_only_the_chunks_that_a_piece_needs_are_read():
    read = []

    def make(block_id):
        read.append(block_id[0])
        return np.ones(1000)

    x = da.map_blocks(make, chunks=((1000,) * 50,), meta=np.empty(0))
    y = firth.dask.filter(x, np.ones(21), decimate=10)
    assert read == []
    assert_close(y[2020:2030].compute(scheduler="sync"), np.full(10, 21.0))
    assert sorted(read) == [19, 20, 21]


def test_different_filters_of_one_array_are_kept_apart():
    x = da.ones(100, chunks=50)
    taps = np.zeros((2, 2001))
    taps[:, 1000] = 2, 3
    a, b = da.compute(*(firth.dask.filter(x, row, pad="edge") for row in taps), scheduler="sync")
    assert_close(np.stack([a, b]), np.repeat([[2.0], [3.0]], 100, axis=1))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_cluster_gives_the_result_of_one_machine(client, tmp_path, is_killed):
    x, taps, kill = noise((90_001, 6), "int16"), firth.anti_alias(7), kill_once(tmp_path / "killed")

    def store(chunk, block_id):
        if is_killed and block_id == (4, 1):
            kill()
        return chunk

    y = firth.dask.filter(da.from_array(x, (10_000, 3)), taps, 0, decimate=7)
    y = client.compute(y.map_blocks(store, meta=y._meta)).result()
    assert (tmp_path / "killed").exists() == is_killed
    assert_close(y, expected(x, taps, 0, decimate=7))
    assert_close(y, firth.filter(x, taps, 0, decimate=7, dtype="float64"))


def test_a_cluster_runs_steps_on_arrays_and_recordings(client, recordings, tmp_path, monkeypatch):
    x, taps = noise((2, 9001, 6), "int16"), firth.anti_alias(7)
    steps = [firth.Step(taps=taps, phase="zero", decimate=7), firth.Step(reference="median")]
    y = firth.dask.apply(da.from_array(x, (1, 2000, 3)), steps, axis=1)
    filtered = expected(x, taps, 1, decimate=7)
    assert_close(client.compute(y).result(), filtered - np.median(filtered, 2, keepdims=True))

    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    np.savetxt("taps.txt", symmetric_taps(9))
    for folder, job in {
        "a": {"taps": "taps.txt"},
        "b": {"steps": [{"taps": "taps.txt"}] * 2},
    }.items():
        results = firth.dask.filter_files(
            recordings[:1], folder, client=client, device="cpu", **job
        )
        assert_same_as_one_machine(results, device="cpu", overwrite=True, **job)


def test_recordings_survive_a_worker_that_is_killed_amid_one(client, recordings, tmp_path):
    kill, options = kill_once(tmp_path / "killed"), {"decimate": 4, "device": "cpu"}
    results = firth.dask.filter_files(
        recordings, tmp_path / "out", client=client, progress=lambda *_: kill(), **options
    )
    assert (tmp_path / "killed").exists()
    assert all("1 thread" in result.summary.filters[0].device for result in results)
    assert_same_as_one_machine(results, **options)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_task_that_finished_unseen_can_run_again(client, recordings, tmp_path, overwrite):
    kill = kill_once(tmp_path / "killed")

    class DieBeforeReporting(distributed.WorkerPlugin):
        name = "die"

        def transition(self, key, start, finish, **_):
            if finish == "memory" and "filter_one" in key:
                kill()

    client.wait_for_workers(2)
    client.register_plugin(DieBeforeReporting())
    options = {"lowpass": 40, "device": "cpu", "overwrite": overwrite}
    results = firth.dask.filter_files(recordings, tmp_path / "out", client=client, **options)
    assert (tmp_path / "killed").exists()
    assert overwrite or any(result.summary is None for result in results)
    assert_same_as_one_machine(results, **options)


def test_a_study_is_the_same_on_a_cluster_and_is_resumed(client, recordings, tmp_path):
    raw = tmp_path / "raw"
    for index, path in enumerate(recordings):
        (raw / f"sub-{index}/eeg").mkdir(parents=True)
        path.rename(raw / f"sub-{index}/eeg/sub-{index}_eeg.edf")
    (raw / "dataset_description.json").write_text('{"Name": "A"}')
    (raw / "participants.tsv").write_text("participant_id\nsub-0\nsub-3\n")
    (raw / "events.tsv").write_text("onset\tduration\tsample\n1\t0\t200\n")

    def run(function, sources, name, **options):
        job = {"lowpass": 40, "decimate": 2, "to": "vhdr", "device": "cpu", "threads": 1}
        folder = tmp_path / name
        results = function(sources, folder, report=folder / "study.html", **job, **options)
        files = [x for x in folder.rglob("*") if x.is_file() and x.parent.name != "study_pages"]
        return [x.outcome for x in results], {x.relative_to(folder): x.read_bytes() for x in files}

    kill = kill_once(tmp_path / "killed")
    on_cluster = partial(firth.dask.filter_files, client=client)
    run(on_cluster, raw / "sub-1", "there", progress=lambda *_: kill())
    outcomes, there = run(on_cluster, raw, "there", skip_existing=True)
    assert (tmp_path / "killed").exists() and outcomes == ["done", "skipped", "done", "done"]
    assert there == run(firth.filter_files, raw, "here")[1] and len(there) == 4 * 6 + 3


def test_no_output_takes_the_place_of_another_file(client, recordings, tmp_path):
    (tmp_path / "twin").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/1.edf").write_text("kept")
    twin = recordings[2].rename(tmp_path / "twin/0.edf")
    sources = [recordings[0], twin, recordings[0], recordings[1], tmp_path / "none.edf"]

    def run(sources, **options):
        return firth.dask.filter_files(
            sources, tmp_path / "out", client=client, taps=[1], **options
        )

    with pytest.warns(firth.FirthWarning, match="was not filtered"):
        results = run(sources)
    assert [each.outcome for each in results] == ["done", "failed", "skipped", "failed", "failed"]
    assert "also the name" in results[1].reason and "overwrite=True" in results[3].reason
    assert [each.outcome for each in run(recordings[:2], skip_existing=True)] == ["skipped"] * 2
    with pytest.raises(ValueError, match="is in the folder for the outputs"):
        run([recordings[1], tmp_path / "out/1.edf"], overwrite=True)
    assert (tmp_path / "out/1.edf").read_text() == "kept"


def test_recordings_of_one_name_clash_whichever_files_name_them(client, tmp_path):
    header = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile=rec.eeg
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=1
SamplingInterval=1000
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
Ch1=Cz,,1,uV
"""
    sources = [tmp_path / "day1/rec.vhdr", tmp_path / "day2/rec.eeg"]
    for day, source in enumerate(sources):
        source.parent.mkdir()
        source.with_suffix(".vhdr").write_text(header)
        np.full(50, day + 1, "int16").tofile(source.with_suffix(".eeg"))
    with pytest.warns(firth.FirthWarning, match="also the name of the output of .*day1"):
        results = firth.dask.filter_files(sources, tmp_path / "out", client=client, taps=[1])
    assert [result.outcome for result in results] == ["done", "failed"]
    assert np.fromfile(tmp_path / "out/rec.eeg", "int16").tolist() == [1] * 50


def test_each_worker_uses_its_own_device(client, recordings, tmp_path, opencl):
    def choose(device):
        os.environ["FIRTH_DEVICE"] = device

    client.wait_for_workers(2)
    for worker, device in zip(client.nthreads(), ["cpu", opencl], strict=True):
        client.run(choose, device, workers=[worker])
    try:
        results = firth.dask.filter_files(recordings, tmp_path / "out", client=client, lowpass=40)
    finally:
        client.run(choose, "")
    assert len({result.summary.filters[0].device for result in results}) == 2
