// Walks a version 7.3 file as matio will: a struct is a group, and a cell a dataset of references.
// A link or a reference back to its own container would nest without end.
#include "formats/hdf5/object.hpp"
#include "formats/taps/matio.hpp"

namespace firth::formats {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): it stops at the limit of depth.
void walk_hdf5_mat(const Hdf5Object& object, std::size_t depth, const MatLimits& limits,
                   double& objects) {
  const bool is_cell = object.kind() == Hdf5Kind::references;
  const std::vector<std::string> names = object.names(10 * limits.arrays);
  objects += is_cell ? object.count() : static_cast<double>(names.size());
  if (depth > deepest_mat_nesting + 1 || objects > static_cast<double>(limits.arrays)) {
    reject_large_mat(object.file_name(), limits);
  }
  for (const std::string& name : names) {
    // These hold what references lead to, and MATLAB's own record of objects.
    if (depth == 0 && (name == "#refs#" || name == "#subsystem#")) continue;
    walk_hdf5_mat(object.at(name), depth + 1, limits, objects);
  }
  if (!is_cell) return;
  for (const Hdf5Reference reference : object.references(limits.arrays)) {
    walk_hdf5_mat(object.follow(reference), depth + 1, limits, objects);
  }
}

}  // namespace

void check_hdf5_mat(const os::Path& path, const MatLimits& limits) {
  double objects = 0;
  walk_hdf5_mat(Hdf5Object::open(path), 0, limits, objects);
}

}  // namespace firth::formats
