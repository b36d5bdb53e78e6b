// Runs the kernels of textbook.cl on all OpenCL devices at once.
#include <firth/split_kernel.hpp>
#include <iostream>
#include <numeric>
#include <vector>

#include "textbook.cl.hpp"

int main() try {
  constexpr int n = 64;
  std::vector<float> a(std::size_t{n} * n);
  std::iota(a.begin(), a.end(), 0.0F);
  const std::vector<float> ones(a.size(), 1);
  std::vector<float> result(a.size());

  firth::SplitKernel add(kernels::textbook, "add");
  add(a.size(), a, ones, result);
  std::cout << "add: " << result[n + 1] << '\n';

  firth::SplitKernel transpose(kernels::textbook, "transpose");
  transpose({n, n}, a, result);
  std::cout << "transpose: " << result[1] << '\n';

  firth::SplitKernel stencil(kernels::textbook, "stencil");
  stencil({n, n}, a, result, n, n);
  std::cout << "stencil: " << result[n + 1] << '\n';

  // Each row of the product needs one row of the first matrix, and all of the second.
  firth::SplitKernel multiply(kernels::textbook, "multiply");
  const auto shares = multiply({n, n}, firth::split_in(a), ones, firth::split_out(result), n);
  std::cout << "multiply: " << result[0] << '\n';
  for (const auto& each : shares) std::cout << 100 * each.share << "% on " << each.device << '\n';
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
