"""Devices, and the user's own kernels."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from module_support import noise

import firth

SOURCE = """
kernel void scale(global const float* x, global float* y, float factor, int offset) {
  y[get_global_id(0)] = factor * x[get_global_id(0)] + offset;
}

typedef struct { long sum; long count; } Total;

kernel void row_totals(global const short* x, local long* row, global Total* totals, ulong more) {
  const size_t column = get_local_id(0), width = get_local_size(0), y = get_global_id(1);
  row[column] = x[y * width + column];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (column > 0) return;
  totals[y].sum = more;
  for (size_t i = 0; i < width; ++i) totals[y].sum += row[i];
  totals[y].count = width;
}
"""


@pytest.fixture
def scale(opencl):
    return firth.Kernel(SOURCE, "scale", device=opencl)


def test_every_device_listed_can_be_named():
    native, *others = firth.devices()
    assert (native.id, native.type) == ("cpu", "native") and others
    for device in others:
        assert device.memory > 0
        assert device.name in firth.Fir([1.0], device=device.id).device


def test_arrays_of_any_layout_are_read_and_written(scale):
    x, whole = noise((6, 10), "float32").T, np.zeros((10, 12), "float32")
    x.flags.writeable = False
    scale(x.size, x, whole[:, ::2], 2.0, 1)
    np.testing.assert_allclose(whole[:, ::2], 2 * x + 1, rtol=1e-6)
    assert not whole[:, 1::2].any()


def test_one_array_may_be_input_and_output_but_two_may_not_overlap(scale):
    x = np.arange(8, dtype="float32")
    scale(8, x, x[:], 2.0, 0)
    assert x.tolist() == list(range(0, 16, 2))
    with pytest.raises(ValueError, match="overlap"):
        scale(7, x[1:], x[:-1], 2.0, 0)
    scale(0, x[:0], x[:0], 2.0, 0)


def test_groups_local_memory_structs_and_wide_scalars(opencl):
    x, totals = noise((5, 16), "int16"), np.zeros(5, [("sum", "i8"), ("count", "i8")])
    row_totals = firth.Kernel(SOURCE, "row_totals", device=opencl)
    row_totals((16, 5), x, firth.Local("int64", 16), totals, np.uint64(2**40), group=(16, 1))
    assert totals.tolist() == [(2**40 + int(row.sum()), 16) for row in x]


def test_threads_share_a_kernel_and_a_pickle_builds_it_again(scale):
    scale = pickle.loads(pickle.dumps(scale))

    def run(offset):
        y = np.zeros(8, "float32")
        scale(8, y, y, 1.0, offset)
        return y.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(40))) == [[offset] * 8 for offset in range(40)]


def test_wrong_arguments_name_their_parameter(scale):
    x = np.zeros(8, "float32")
    for arguments, error, words in [
        ((x.astype("float64"), x, 1.0, 0), ValueError, r"float\* x.*double"),
        ((x, x, 1, 0), ValueError, "factor"),
        ((x, x, 1.0), ValueError, "takes 4 arguments, not 3"),
        ((x, x, 1.0, 2**31), OverflowError, "NumPy scalar"),
        ((x.tolist(), x, 1.0, 0), TypeError, "not list"),
        ((x.astype(">f4"), x, 1.0, 0), TypeError, ">f4"),
    ]:
        with pytest.raises(error, match=words):
            scale(8, *arguments)


def test_a_file_is_built_with_its_includes_and_flags(tmp_path, opencl):
    (tmp_path / "tens.h").write_text("#define TENS 40\n")
    (tmp_path / "answer.cl").write_text(
        '#include "tens.h"\nkernel void answer(global int* x) {\n  *x = TENS + UNITS;\n}\n'
    )
    x = np.zeros((), "int32")
    firth.Kernel.from_file(tmp_path / "answer.cl", "answer", device=opencl, flags="-DUNITS=2")(1, x)
    assert x == 42
    with pytest.raises(firth.BuildError, match=r"answer\.cl:3.*UNITS"):
        firth.Kernel.from_file(tmp_path / "answer.cl", "answer", device=opencl)
