// filter_recording IN OUT: what `firth filter IN OUT --band 1 40` does.
#include <exception>
#include <firth/filter_file.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: filter_recording IN OUT\n";
    return 2;
  }
  try {
    const firth::JobSummary summary =
        firth::filter_file(argv[1], argv[2], {.design = {.band = firth::Band{1, 40}}});
    std::cout << summary.description << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
