// Stands for the rest of this folder in a build without libsndfile.
#include "formats/format.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::unique_ptr<Reader> open_wav(const InputRequest& request) {
  reject(request.path.string(),
         "this firth was built without libsndfile (FIRTH_WITH_SNDFILE), which WAV files need");
}

}  // namespace firth::formats
