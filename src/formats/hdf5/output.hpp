// Writing an HDF5 file around samples that already lie in it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/os/file.hpp"
#include "firth/view.hpp"

namespace firth::formats {

/// The bytes at the start of the file that are HDF5's own.
inline constexpr std::uint64_t hdf5_header_bytes = 4096;

/// A reference to the object that has this path.
struct Hdf5Path {
  std::string path;
};

/// One value, or a list of them.
using Hdf5Values =
    std::variant<double, std::int32_t, std::string, Hdf5Path, std::vector<double>,
                 std::vector<std::int32_t>, std::vector<std::string>, std::vector<Hdf5Path>>;

/// Objects are named by their paths, and each group is added before its members.
class Hdf5Output {
 public:
  Hdf5Output() = default;
  Hdf5Output(const Hdf5Output&) = delete;
  Hdf5Output& operator=(const Hdf5Output&) = delete;
  virtual ~Hdf5Output() = default;

  virtual void add_group(const std::string& path) = 0;
  virtual void add_link(const std::string& path, const std::string& target) = 0;
  virtual void add_dataset(const std::string& path, const Hdf5Values& values) = 0;
  virtual void add_attribute(const std::string& path, const char* name,
                             const Hdf5Values& values) = 0;

  /// A dataset whose values lie at `offset`. These come before any other dataset or attribute.
  virtual void add_samples(const std::string& path, SampleType type,
                           const std::vector<std::uint64_t>& shape, std::uint64_t offset) = 0;
};

/// Throws FileError if the library cannot be loaded, so that no job finds that out at its end.
void require_hdf5(const os::File& file);

/// Makes `file` an HDF5 file of what `describe` adds. The bytes from hdf5_header_bytes to
/// `samples_end` stay as they are. Other threads wait for the library meanwhile.
void write_hdf5(os::File& file, std::uint64_t samples_end,
                const std::function<void(Hdf5Output&)>& describe);

}  // namespace firth::formats
