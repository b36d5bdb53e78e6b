// Stands for the rest of this folder in a build without pugixml.
#include "formats/format.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::unique_ptr<Reader> open_xdf(const InputRequest& request) {
  reject(request.path.string(),
         "this firth was built without pugixml (FIRTH_WITH_PUGIXML), which XDF files need");
}

}  // namespace firth::formats
