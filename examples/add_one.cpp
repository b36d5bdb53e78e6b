// Adds one to a vector, on the best device or on the one named. add_one.cl is beside the program.
#include <firth/opencl.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  const firth::Context context(firth::select_device(argc > 1 ? argv[1] : "opencl"));
  const auto add_one = context.build_file("add_one.cl").kernel("add_one");
  const auto x = context.upload(std::vector<float>{1, 2, 3, 4});
  add_one(firth::Range{x.size()}, x, x);
  for (const float value : x.download()) std::cout << value << ' ';
  std::cout << "on " << context.device().name() << '\n';
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
