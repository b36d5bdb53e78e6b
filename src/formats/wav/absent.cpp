// Stands for the rest of this folder in a build without libsndfile.
#include "formats/format.hpp"
#include "formats/parsing.hpp"
#include "formats/wav/flac.hpp"

namespace firth::formats {
namespace {

[[noreturn]] void refuse_without_sndfile(std::string_view file) {
  reject(file,
         "this firth was built without libsndfile (FIRTH_WITH_SNDFILE), which WAV and FLAC files "
         "need");
}

}  // namespace

std::unique_ptr<Reader> open_wav(const InputRequest& request) {
  refuse_without_sndfile(request.path.string());
}

std::unique_ptr<Writer> make_wav_sink(const Reader& /*input*/, const OutputRequest& request,
                                      OutputFiles& /*files*/) {
  refuse_without_sndfile(request.path.string());
}

std::unique_ptr<FlacStream> open_flac(os::File& file) {
  refuse_without_sndfile(file.name());
}

}  // namespace firth::formats
