"""Threads, signals, fork and spawn. What could hang or crash runs in an interpreter of its own."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
from module_support import assert_close, expected, noise, random_taps, run_python

import firth

# A signal that takes no memory, and minutes to filter. Ctrl-C comes once the call is under way.
ENDLESS = """
    import os, signal, sys, threading, time, warnings
    import numpy as np
    import firth

    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless, sink = np.broadcast_to(np.float32(1), (1, 2**37)), np.zeros((1, 2**27), "float32")
    slow = {"taps": np.ones(1024), "decimate": 1024, "device": "cpu"}
    warnings.filterwarnings("ignore", "decimating by")

    def when_started(action):
        def watch():
            while not sink[0, 0]:
                time.sleep(0.01)
            action()
        threading.Thread(target=watch, daemon=True).start()

    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)
"""


def test_other_threads_run_during_a_call():
    # So small a call is one step, and only a thread that runs within that can see it half done.
    x, y = np.ones(2**23, "float32"), np.zeros(2**23, "float32")

    def is_seen_half_done():
        y[:] = 0
        call = pool.submit(firth.filter, x, np.ones(63), out=y, device="cpu", threads=1)
        while not call.done():
            if y[2**20] and not y[-(2**20)]:
                return call.result() is y
        return False

    with ThreadPoolExecutor(1) as pool:
        assert any(is_seen_half_done() for _ in range(100))


def test_threads_filter_side_by_side(device):
    signals, taps = noise((8, 2, 5000), "float32"), random_taps(255)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: firth.filter(x, taps, phase="causal", device=device), signals)
        assert_close(np.stack(list(results)), expected(signals, taps, phase="causal"))


def test_threads_that_share_a_stream_take_turns():
    fir = firth.Fir(np.ones(6400), device="cpu")
    with ThreadPoolExecutor(4) as pool:
        blocks = list(pool.map(fir.process, np.ones((64, 100))))
    assert_close(np.concatenate(sorted(blocks, key=min)), np.arange(1.0, 6401))


def test_ctrl_c_ends_a_call_and_leaves_a_stream_as_it_was():
    script = """
    fir = firth.Fir(**slow)
    fir.process(np.float32([[0, 7]]))
    for call in (lambda x, out: firth.filter(x, out=out, **slow), fir.process):
        sink[0, 0] = 0
        when_started(interrupt)
        try:
            call(endless, out=sink)
        except KeyboardInterrupt:
            print("interrupted at the end" if sink[0, -9] else "interrupted")
    print(fir.process(np.zeros((1, 1024), "float32")).round())
    """
    assert run_python(ENDLESS + script).split() == ["interrupted", "interrupted", "[[7.]]"]


def test_ctrl_c_ends_a_job_on_a_pipe_and_keeps_what_came(tmp_path):
    script = """
    os.chdir(sys.argv[1])
    os.mkfifo("in.bin")

    def feed():
        with open("in.bin", "wb") as pipe:
            pipe.write(bytes(2**20))
            interrupt()
            time.sleep(1000)

    threading.Thread(target=feed, daemon=True).start()
    try:
        firth.filter_file("in.bin", "out.bin", taps=[1], channels=1, dtype="int16")
    except KeyboardInterrupt:
        print(os.path.getsize("out.bin"))
    """
    assert run_python(ENDLESS + script, tmp_path) == str(2**20)


def test_python_may_end_while_a_daemon_thread_filters():
    script = """
    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.2)  # The thread asks for the GIL meanwhile.

    def work(filter=firth.filter, x=np.ones(1000), out=np.ones(1000)):
        while True:
            filter(x, [1], out=out, device="cpu")

    sys.modules["slow"] = SlowToGo()
    threading.Thread(target=work, daemon=True).start()
    time.sleep(0.1)
    """
    assert run_python(ENDLESS + script) == ""


def test_python_waits_at_its_end_for_a_daemon_thread_that_is_within_firth(tmp_path):
    # One call that fills a mapped file in order, and needs no GIL until it is done.
    script = """
    out = np.memmap(sys.argv[1], "float32", "w+", shape=(1, 2**15))
    fir = firth._core.open_chain([slow], {"device": "cpu", "threads": 1})
    threading.Thread(target=fir.process, args=(endless[:, : 2**25], out), daemon=True).start()
    while not out[0, 0]:
        pass
    """
    run_python(ENDLESS + script, tmp_path / "out")
    assert np.fromfile(tmp_path / "out", "float32")[-1] == pytest.approx(1024)


def test_a_forked_child_goes_on_with_the_cpu(opencl):
    script = """
    warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with threads.
    x = np.ones((16, 2**16), "float32")
    idle, busy = firth.Fir([1, 1], 16, threads=4), firth.Fir(**slow, threads=1)
    on_device = firth.Fir([1, 1], 16, device=sys.argv[1])
    idle.process(x), on_device.process(x)
    short = endless[:, : 2**29]
    threading.Thread(target=lambda: busy.process(short, out=sink), daemon=True).start()
    while not sink[0, 0]:
        time.sleep(0.01)

    if os.fork() == 0:
        print(idle.process(x).min(), firth.filter(x, [3], threads=4).min(), len(firth.devices()))
        for call in (lambda: on_device.process(x), lambda: busy.process(x[:1])):
            try:
                call()
            except RuntimeError as error:
                print(type(error).__name__, "fork" in str(error))
        sys.exit()
    print(os.wait()[1], on_device.process(x).min())
    """
    assert run_python(ENDLESS + script, opencl).splitlines() == [
        "2.0 3.0 1",
        "DeviceError True",
        "RuntimeError True",
        "0 2.0",
    ]


def test_a_spawned_child_takes_over_a_stream_on_a_device(opencl):
    x, taps = noise(300, "float32"), random_taps(31)
    fir = firth.Fir(taps, device=opencl)
    start = fir.process(x[:100])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rest = pool.submit(fir.process, x[100:]).result()
        with pytest.raises(firth.DeviceError, match="abacus"):
            pool.submit(firth.Fir, taps, device="abacus").result()
    assert_close(np.concatenate([start, rest]), expected(x, taps, phase="causal"))


@pytest.mark.parametrize("extra", ["mne", "spikeinterface", "dask"])
def test_an_adapter_names_the_extra_that_it_lacks(extra):
    with patch.dict(sys.modules):
        for name in [name for name in sys.modules if extra in name.split(".")[:2]]:
            del sys.modules[name]
        sys.modules[extra] = None
        with pytest.raises(ModuleNotFoundError, match=rf"pip install 'firth\[{extra}\]'"):
            __import__(f"firth.{extra}")


def test_ctrl_c_ends_the_scan_of_a_long_table_and_a_models_batch(tmp_path):
    onnx = pytest.importorskip("onnx")
    ports = [[onnx.helper.make_tensor_value_info(f"v{i}", 1, ["n", 512])] for i in (0, 30)]
    nodes = [onnx.helper.make_node("MatMul", [f"v{i}", "w"], [f"v{i + 1}"]) for i in range(30)]
    weights = onnx.numpy_helper.from_array(np.eye(512, dtype="float32"), "w")
    graph = onnx.helper.make_graph(nodes, "slow", *ports, [weights])
    opset = onnx.helper.make_opsetid("", 17)
    onnx.save(onnx.helper.make_model(graph, opset_imports=[opset]), tmp_path / "slow.onnx")
    (tmp_path / "long.csv").write_text("a,b\n" + "1.5,2.5\n" * 5_000_000)
    # Alarms that come during one call count as one, unless the call itself runs the handler.
    script = """
    os.chdir(sys.argv[1])
    model, x = firth._core.open_model("slow.onnx", {"threads": 1}), np.ones((12000, 512), "float32")

    def count_and_interrupt(number, frame):
        alarms.append(number)
        if len(alarms) == 3:
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, count_and_interrupt)
    for call in lambda: firth._core.open_recording("long.csv", {}), lambda: model.run([x]):
        alarms = []
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            call()
        except KeyboardInterrupt:
            print("interrupted")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert run_python(ENDLESS + script, tmp_path).split() == ["interrupted"] * 2
