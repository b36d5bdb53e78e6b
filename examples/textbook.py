"""Runs the kernels of textbook.cl, on one device and then on all at once."""

from pathlib import Path

import numpy as np

import firth

SOURCE = Path(__file__).with_suffix(".cl")
N = 64
a = np.arange(N * N, dtype=np.float32).reshape(N, N)
ones = np.ones_like(a)

# On one device, arrays can stay there from kernel to kernel.
x, y = firth.to_device(a), firth.to_device(ones)
add = firth.Kernel.from_file(SOURCE, "add")
add(a.size, x, y, y)
print("add:", y.numpy()[1, 1])

transpose = firth.Kernel.from_file(SOURCE, "transpose")
transpose((N, N), x, y)
print("transpose:", y.numpy()[0, 1])

result = np.zeros_like(a)
stencil = firth.Kernel.from_file(SOURCE, "stencil", device="all")
stencil((N, N), a, result, N, N)
print("stencil:", result[1, 1])

# Each row of the product needs one row of the first matrix, and all of the second.
multiply = firth.Kernel.from_file(SOURCE, "multiply", device="all")
multiply((N, N), firth.split_in(a), ones, firth.split_out(result), N)
print("multiply:", result[0, 0])
for device, share in zip(multiply.devices, multiply.shares, strict=True):
    print(f"{share:.0%} on {device.name}")
