"""Any order of operations equals the same done with SciPy, however and wherever it is run."""

import pickle

import numpy as np
import pytest
from drawn_chains import draw_chain, one_of

import firth

# Random taps alias and are not linear-phase, and some signals are short.
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def run_in_blocks(rng, drawn, devices):
    """Blocks of any size and layout. After some, the state moves to a new chain, on any device."""

    def open_chain():
        return firth.Chain(drawn.steps, **drawn.stream, device=one_of(rng, *devices))

    chain, parts, first = open_chain(), [], 0
    frames = drawn.x.shape[1]
    moves = rng.integers(0, frames, 2)
    while first < frames:
        end = first + one_of(rng, 0, 1, 2, 17, 300, rng.integers(frames + 1))
        block = drawn.x[:, first:end]
        due = chain.output_frames(block.shape[1])
        axis = rng.integers(2)
        parts.append(np.moveaxis(chain.process(np.moveaxis(block, 1, axis).copy(), axis), axis, 1))
        assert parts[-1].shape[1] == due
        if first <= moves[0] < end:
            state, chain = chain.save_state(), open_chain()
            chain.restore_state(state)
            axis = 1  # The state does not hold how blocks were arranged.
        if first <= moves[1] < end:
            chain = pickle.loads(pickle.dumps(chain))
        first = end
    assert chain.output.rate == pytest.approx(drawn.result.rate)
    return np.hstack([*parts, np.moveaxis(chain.finish(), axis, 1)])


@pytest.mark.parametrize("seed", range(200))
def test_on_the_cpu(seed):
    rng = np.random.default_rng(seed)
    drawn = draw_chain(rng)
    drawn.check(firth.apply(drawn.x, drawn.steps, **drawn.stream, device="cpu"))
    drawn.check(run_in_blocks(rng, drawn, ["cpu"]))


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_on_opencl(seed, opencl):
    rng = np.random.default_rng(seed)
    drawn = draw_chain(rng)
    drawn.check(run_in_blocks(rng, drawn, [opencl]))


@pytest.mark.parametrize("seed", range(2000, 2004))
def test_on_both(seed, opencl):
    rng = np.random.default_rng(seed)
    drawn, both = draw_chain(rng, lengths=[60_000]), f"cpu,{opencl}"
    drawn.check(firth.apply(drawn.x, drawn.steps, **drawn.stream, device=both))
    drawn.check(run_in_blocks(rng, drawn, ["cpu", opencl, both, both]))


@pytest.mark.parametrize("seed", range(3000, 3060))
def test_from_the_middle_of_the_signal(seed):
    da, adapter = pytest.importorskip("dask.array"), pytest.importorskip("firth.dask")
    rng = np.random.default_rng(seed)
    drawn = draw_chain(rng, lengths=[70, 3000, 12_000])
    chunks = (one_of(rng, 2, -1), drawn.x.shape[1] // rng.integers(2, 9) + 1)
    y = adapter.apply(da.from_array(drawn.x, chunks), drawn.steps, **drawn.stream, device="cpu")
    drawn.check(y.compute(scheduler="sync"))
