// Stands for the readers of MATLAB's and EEGLAB's files in a build without matio.
#include "formats/format.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::unique_ptr<Reader> open_matlab(const InputRequest& request) {
  reject(
      request.path.string(),
      "this firth was built without matio (FIRTH_WITH_MATIO), which MATLAB and EEGLAB files need");
}

std::unique_ptr<Reader> open_eeglab(const InputRequest& request) {
  return open_matlab(request);
}

}  // namespace firth::formats
