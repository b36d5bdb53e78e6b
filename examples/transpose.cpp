// Transposes a matrix with a 2-D kernel that is embedded in the program, and times it.
#include <cstdint>
#include <firth/opencl.hpp>
#include <iostream>
#include <numeric>
#include <vector>

#include "transpose.cl.hpp"

int main(int argc, char** argv) try {
  constexpr std::uint32_t rows = 300;
  constexpr std::uint32_t columns = 500;
  constexpr std::size_t side = 16;
  const auto whole_tiles = [](std::size_t size) { return (size + side - 1) / side * side; };
  std::vector<float> matrix(std::size_t{rows} * columns);
  std::iota(matrix.begin(), matrix.end(), 0.0F);

  const firth::Context context(firth::select_device(argc > 1 ? argv[1] : "opencl"));
  const auto transpose = context.build(kernels::transpose).kernel("transpose");
  const auto in = context.upload(matrix, firth::Access::read_only);
  const auto out = context.allocate<float>(matrix.size(), firth::Access::write_only);

  const firth::Queue queue = context.make_queue({.timing = true});
  const firth::Event done = transpose.submit(
      queue, {.global = {whole_tiles(columns), whole_tiles(rows)}, .group = {side, side}}, in, out,
      rows, columns, firth::Local<float>{side * (side + 1)});
  std::vector<float> result(matrix.size());
  queue.read(out, 0, result);

  std::size_t wrong = 0;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    if (result[(i % columns * rows) + (i / columns)] != matrix[i]) ++wrong;
  }
  std::cout << rows << " x " << columns << " transposed in " << done.times().duration().count()
            << " ns on " << context.device().name() << ", " << wrong << " values wrong\n";
  return wrong == 0 ? 0 : 1;
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
