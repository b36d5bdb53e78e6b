// Stands for all that reads version 7.3 in a build with matio and without HDF5.
#include "formats/matlab/array.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/matio.hpp"

namespace firth::formats {

std::unique_ptr<MatArray> open_hdf5_array(const os::Path& path) {
  reject(path.string(),
         "this firth was built without HDF5 (FIRTH_WITH_HDF5), which MATLAB files of version 7.3 "
         "need; use save -v7");
}

void check_hdf5_mat(const os::Path& path, const MatLimits& /*limits*/) {
  static_cast<void>(open_hdf5_array(path));
}

}  // namespace firth::formats
