// Reading an HDF5 file. Nothing in it can lead to another file, and any thread may call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "firth/error.hpp"
#include "firth/view.hpp"

namespace firth::formats {

class Hdf5Turn;

/// The most that is held of a dataset at once: a chunk, or the chunks that share some frames.
inline constexpr std::uint64_t most_hdf5_chunk_bytes = 256U << 20U;

/// The address of an object in its file.
using Hdf5Reference = std::uint64_t;

/// An object is stored in another file, or is a link to one.
class Hdf5ElsewhereError : public FileError {
 public:
  using FileError::FileError;
};

enum class Hdf5Kind : std::uint8_t { group, numbers, texts, references, other };

/// A group or a dataset, which keeps its file open. Every failure is a FileError.
class Hdf5Object {
 public:
  /// The file's root.
  [[nodiscard]] static Hdf5Object open(const os::Path& path);

  [[nodiscard]] const std::string& file_name() const noexcept;
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] Hdf5Kind kind() const noexcept { return kind_; }

  /// Refuses the file for what this object is, as in "has no rate".
  [[noreturn]] void refuse(std::string_view problem) const;

  /// The names in a group. Refuses more than `most`.
  [[nodiscard]] std::vector<std::string> names(std::size_t most) const;

  /// What a group has by this name. The second refuses a group that has nothing.
  [[nodiscard]] std::optional<Hdf5Object> find(const std::string& name) const;
  [[nodiscard]] Hdf5Object at(const std::string& name) const;

  [[nodiscard]] Hdf5Object follow(Hdf5Reference reference) const;

  /// Attributes of one value. Text is empty if there is none.
  [[nodiscard]] std::string text_attribute(const char* name) const;
  [[nodiscard]] std::optional<double> number_attribute(const char* name) const;
  [[nodiscard]] std::optional<Hdf5Object> object_attribute(const char* name) const;

  /// Of a dataset, whose last axis varies fastest. One that is not in chunks has chunks of 1.
  [[nodiscard]] const std::vector<std::uint64_t>& shape() const noexcept { return shape_; }
  [[nodiscard]] const std::vector<std::uint64_t>& chunk() const noexcept { return chunk_; }

  /// The type that holds a dataset's numbers.
  [[nodiscard]] SampleType type() const noexcept { return type_; }

  /// The product of its lengths, which may be beyond any integer.
  [[nodiscard]] double count() const noexcept { return count_; }

  /// All of a dataset, which is refused if it is of another kind or has more than `most` values.
  [[nodiscard]] std::vector<double> numbers(std::size_t most) const;
  [[nodiscard]] std::vector<std::string> texts(std::size_t most) const;
  [[nodiscard]] std::vector<Hdf5Reference> references(std::size_t most) const;

  /// Reads the numbers from `first` to `first + count` along one axis, and all along the others.
  void read(std::size_t axis, std::uint64_t first, std::uint64_t count, SampleType type,
            void* to) const;

 private:
  struct Source;
  struct Handle;

  // `open` is called within a turn, with the new object, and returns its identifier.
  template <class Open>
  Hdf5Object(const std::shared_ptr<Source>& source, std::string path, const Open& open);

  [[nodiscard]] Hdf5Turn take_turn() const;
  [[noreturn]] void refuse_as_elsewhere() const;
  void describe_dataset(const Hdf5Turn& hdf5);
  [[nodiscard]] std::size_t count_of(Hdf5Kind kind, std::size_t most) const;
  void require_readable(const Hdf5Turn& hdf5) const;

  std::shared_ptr<Handle> handle_;
  std::string path_;
  Hdf5Kind kind_ = Hdf5Kind::other;
  SampleType type_ = SampleType::float64;
  std::vector<std::uint64_t> shape_;
  std::vector<std::uint64_t> chunk_;
  double count_ = 0;
  double chunk_bytes_ = 0;
};

}  // namespace firth::formats
