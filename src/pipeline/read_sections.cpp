#include <utility>
#include <vector>

#include "firth/design_files.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/recursive.hpp"

namespace firth {
namespace pipeline {
namespace {

// A stage that only multiplies goes into the first section, so that it costs no time.
Sections joined_sections(const std::vector<formats::TransferFunction>& stages) {
  std::vector<Section> all;
  double gain = 1;
  for (const auto& [b, a] : stages) {
    const Sections own = Sections::from_polynomials(b, a);
    if (own.order() == 0) {
      gain *= own.list().front().b[0];
    } else {
      all.insert(all.end(), own.list().begin(), own.list().end());
    }
  }
  if (all.empty()) all.emplace_back();
  for (double& value : all.front().b) value *= gain;
  return Sections(std::move(all));
}

}  // namespace
}  // namespace pipeline

SectionsFile read_sections(const std::filesystem::path& name, std::string_view encoding) {
  const formats::RecursiveFile file = formats::read_recursive(name, encoding);
  try {
    return {pipeline::joined_sections(file.stages), file.rate, file.path};
  } catch (const InvalidArgument& error) {
    formats::reject(file.path.string(), error.what());
  }
}

}  // namespace firth
