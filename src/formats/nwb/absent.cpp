// Stands for the rest of this folder in a build without HDF5.
#include "formats/format.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::unique_ptr<Reader> open_nwb(const InputRequest& request) {
  reject(request.path.string(),
         "this firth was built without HDF5 (FIRTH_WITH_HDF5), which NWB files need");
}

std::unique_ptr<Writer> make_nwb_sink(const Reader& /*input*/, const OutputRequest& request,
                                      OutputFiles& /*files*/) {
  open_nwb({request.path});
  return nullptr;
}

}  // namespace firth::formats
