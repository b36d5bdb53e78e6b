#include "formats/hdf5/library.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

const Hdf5Library& hdf5_library() {
  static const Hdf5Library loaded = [] {
    Hdf5Library hdf5;
    if (hdf5.library) {
      hdf5.stay_at_exit();  // Another thread may still be reading then.
      hdf5.start();
    }
    return hdf5;
  }();
  return loaded;
}

hid_t Hdf5Library::type_of(SampleType type) const {
  if (type == SampleType::int16) return constant("H5T_NATIVE_INT16_g");
  if (type == SampleType::uint16) return constant("H5T_NATIVE_UINT16_g");
  if (type == SampleType::int32) return constant("H5T_NATIVE_INT32_g");
  return constant(type == SampleType::float32 ? "H5T_NATIVE_FLOAT_g" : "H5T_NATIVE_DOUBLE_g");
}

Hdf5Turn::Hdf5Turn(Hdf5Storage& storage) : storage_(storage), library_(hdf5_library()) {
  if (!library_.library) {
    reject(storage.file.name(),
           fmt::format("needs the HDF5 library ({} in Debian), which cannot be loaded: {}",
                       FIRTH_HDF5_PACKAGE, library_.library.error()));
  }
  library_.set_error_report(H5E_DEFAULT, nullptr, nullptr);  // Each thread may have its own.
}

Hdf5Id Hdf5Turn::own(hid_t id) const {
  Hdf5Id owned(library_, id);
  check(id);
  return owned;
}

Hdf5Id Hdf5Turn::options(const char* name) const {
  return own(library_.new_options(library_.constant(name)));
}

void Hdf5Turn::fail() const {
  if (storage_.failure) std::rethrow_exception(storage_.failure);
  std::array<char, 200> cause{};
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* to) noexcept {
    auto& text = *static_cast<decltype(cause)*>(to);
    if (depth == 0 && error->desc != nullptr) {
      std::string_view(error->desc).copy(text.data(), text.size() - 1);
    }
    return 0;
  };
  library_.each_error(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
  const std::string words = decode_field(cause.data());
  const os::File& file = storage_.file;
  if (words.starts_with("truncated file")) {
    reject(file.name(), fmt::format("the file is cut off: it ends at byte {}, and HDF5 reads only "
                                    "whole files",
                                    with_commas(file.status().size)));
  }
  reject(file.name(),
         fmt::format("{} (HDF5: {})",
                     storage_.output == nullptr ? "is damaged" : "cannot be written", words));
}

}  // namespace firth::formats
