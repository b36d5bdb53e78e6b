// Stands for inflater.cpp in a build without zlib.
#include <fmt/core.h>

#include "formats/parsing.hpp"
#include "formats/reading/inflater.hpp"

namespace firth::formats {

void require_zlib(std::string_view file, std::string_view format) {
  reject(file,
         fmt::format("this firth was built without zlib (FIRTH_WITH_ZLIB), which {} files need",
                     format));
}

std::unique_ptr<Inflater> make_inflater(const os::File& file, const CompressedRange& /*range*/) {
  require_zlib(file.name(), "compressed");
  return nullptr;
}

}  // namespace firth::formats
