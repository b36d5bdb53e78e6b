#include "firth/array_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "base/aligned_buffer.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/npy_header.hpp"
#include "formats/output_files.hpp"
#include "formats/parsing.hpp"

namespace firth {
namespace {

using formats::as_python_tuple;

// The values in an array of this shape, or `limit` + 1 if they are more than that.
std::uint64_t values_up_to(const Shape& shape, std::uint64_t limit) {
  std::uint64_t count = 1;
  for (const std::size_t length : shape) {
    count = length != 0 && count > limit / length ? limit + 1 : count * length;
  }
  return count;
}

// From an order in which the first axis varies fastest.
template <class Value>
std::vector<Value> from_fortran_order(const Shape& shape, const std::vector<Value>& stored) {
  std::vector<Value> values(stored.size());
  for (std::size_t from = 0; from < stored.size(); ++from) {
    std::size_t to = 0;
    for (std::size_t rest = from; const std::size_t length : shape) {
      to = (to * length) + (rest % length);
      rest /= length;
    }
    values[to] = stored[from];
  }
  return values;
}

os::File& start_array(formats::OutputFiles& files, const os::Path& path,
                      const WriteArrayOptions& options) {
  if (!formats::is_stream(path) && formats::extension_of(path) != ".npy") {
    formats::reject(path.string(),
                    "an array is saved in NumPy's format, so its name must end in .npy");
  }
  for (const os::Path& input : options.inputs) files.protect(input);
  return files.add(path);
}

class ArrayReader {
 public:
  explicit ArrayReader(const os::Path& path)
      : file_(formats::open_regular(path)),
        header_(formats::read_npy_dictionary(file_, formats::Ranks::any)),
        shape_(header_.shape.begin(), header_.shape.end()) {
    const std::uint64_t room = (file_.status().size - header_.data_offset) / header_.encoding.size;
    count_ = values_up_to(shape_, room);
    if (count_ <= room) return;
    formats::reject(file_.name(),
                    fmt::format("the file is cut off: its shape is {}, and only {} values follow",
                                as_python_tuple(shape_), with_commas(room)));
  }

  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] bool holds_integers() const noexcept { return header_.descr[1] != 'f'; }

  void require_float32() const {
    if (header_.type == SampleType::float32) return;
    const char kind = header_.descr[1];
    const char* name = kind == 'f' ? "float" : kind == 'i' ? "int" : "uint";
    formats::reject(
        file_.name(),
        fmt::format("holds {}, and must hold float32; save it with .astype(numpy.float32)",
                    kind == 'b' ? "bool" : fmt::format("{}{}", name, 8 * header_.encoding.size)));
  }

  template <class Held>
  [[nodiscard]] Held whole() const {
    Held array{shape_, {}};
    require_memory(count_ * sizeof(array.values[0]) * (header_.fortran_order ? 2 : 1),
                   file_.name());
    array.values.resize(count_);
    read(0, std::span(array.values));
    if (header_.fortran_order) array.values = from_fortran_order(shape_, array.values);
    return array;
  }

  template <class Held>
  [[nodiscard]] ArraySource as_source(const std::shared_ptr<const ArrayReader>& self) const {
    const auto all = header_.fortran_order ? std::make_shared<const Held>(whole<Held>()) : nullptr;
    const auto read_samples = [self, all](std::span<const std::size_t> samples) -> AnyArray {
      Held picked{self->shape_, {}};
      const std::size_t each = self->count_ / std::exchange(picked.shape.at(0), samples.size());
      picked.values.resize(samples.size() * each);
      for (std::size_t i = 0; i < samples.size(); ++i) {
        const std::span to = std::span(picked.values).subspan(i * each, each);
        if (all) {
          std::ranges::copy(std::span(all->values).subspan(samples[i] * each, each), to.begin());
        } else {
          self->read(samples[i] * each, to);
        }
      }
      return picked;
    };
    return {shape_, holds_integers(), read_samples};
  }

 private:
  template <class Value>
  void read(std::uint64_t first, std::span<Value> to) const {
    const std::size_t size = header_.encoding.size;
    const std::uint64_t offset = header_.data_offset + (first * size);
    const bool is_reversed = header_.descr[0] == '>';
    if (size == sizeof(Value) && !is_reversed)
      return file_.read_at(offset, std::as_writable_bytes(to));
    std::vector<std::byte> bytes(to.size() * size);
    file_.read_at(offset, bytes);
    for (std::size_t i = 0; i < to.size(); ++i) {
      std::byte* const stored = &bytes[i * size];
      if (is_reversed) std::reverse(stored, stored + size);
      std::uint64_t bits = 0;
      std::memcpy(&bits, stored, size);
      to[i] = value_from<Value>(bits);
    }
  }

  template <class Value>
  [[nodiscard]] Value value_from(std::uint64_t bits) const {
    const std::size_t spare = 64 - (8 * header_.encoding.size);
    if constexpr (std::is_integral_v<Value>) {
      return header_.descr[1] == 'i' ? static_cast<Value>(bits << spare) >> spare
                                     : static_cast<Value>(bits);
    } else {
      return spare == 0 ? static_cast<float>(std::bit_cast<double>(bits))
                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    }
  }

  os::File file_;
  formats::NpyHeader header_;
  Shape shape_;
  std::uint64_t count_ = 0;
};

struct StoredIntegers {
  std::string descr;
  std::string bytes{};
};

// NumPy pads strings of UTF-32 to one length.
StoredIntegers stored_integers(std::span<const std::int64_t> values, ElementType type,
                               std::span<const std::string> strings) {
  constexpr std::array codes = {"", "|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<U1"};
  StoredIntegers stored{codes[static_cast<std::size_t>(type)]};
  if (type != ElementType::string) {
    const auto size = static_cast<std::size_t>(stored.descr.at(2) - '0');
    for (const std::int64_t& value : values)
      stored.bytes.append(reinterpret_cast<const char*>(&value), size);
    return stored;
  }
  std::vector<std::string> encoded;
  std::size_t longest = 4;
  for (const std::string& string : strings) {
    longest = std::max(longest, encoded.emplace_back(encode_text(string, "UTF-32LE")).size());
  }
  for (std::string& string : encoded) string.resize(longest);
  for (const std::int64_t value : values) stored.bytes += encoded.at(value);
  stored.descr = fmt::format("<U{}", longest / 4);
  return stored;
}

void write_stored(const os::Path& path, const Shape& shape, std::size_t count,
                  std::string_view descr, std::span<const std::byte> bytes,
                  const WriteArrayOptions& options) {
  constexpr std::size_t most_axes = 32;  // NumPy's limit.
  if (shape.size() > most_axes || values_up_to(shape, count) != count) {
    throw InvalidArgument(fmt::format("{} values cannot be saved in the shape {}",
                                      with_commas(count), as_python_tuple(shape)));
  }
  formats::OutputFiles files(options.overwrite);
  os::File& file = start_array(files, path, options);
  file.write(formats::bytes_of(formats::npy_header_text(descr, shape)));
  file.write(bytes);
  files.commit();
}

}  // namespace

Array read_array(const std::filesystem::path& path) {
  const ArrayReader reader(path);
  reader.require_float32();
  return reader.whole<Array>();
}

AnyArray read_any_array(const std::filesystem::path& path) {
  const ArrayReader reader(path);
  if (reader.holds_integers()) return reader.whole<IntegerArray>();
  reader.require_float32();
  return reader.whole<Array>();
}

ArraySource open_array(const std::filesystem::path& path, Reals reals) {
  const auto reader = std::make_shared<const ArrayReader>(path);
  if (reader->holds_integers()) return reader->as_source<IntegerArray>(reader);
  if (reals == Reals::float32) reader->require_float32();
  return reader->as_source<Array>(reader);
}

void check_array_output(const std::filesystem::path& path, const WriteArrayOptions& options) {
  if (formats::is_stream(path)) return;  // To open a pipe and close it would end it.
  formats::OutputFiles files(options.overwrite);
  start_array(files, path, options);
}

void write_array(const std::filesystem::path& path, const ArrayView& array,
                 const WriteArrayOptions& options) {
  write_stored(path, array.shape, array.values.size(), "<f4", std::as_bytes(array.values), options);
}

void write_array(const std::filesystem::path& path, const AnyArrayView& array, ElementType type,
                 std::span<const std::string> strings, const WriteArrayOptions& options) {
  if (const auto* reals = std::get_if<ArrayView>(&array)) return write_array(path, *reals, options);
  const auto& [shape, values] = std::get<IntegerArrayView>(array);
  const StoredIntegers stored = stored_integers(values, type, strings);
  write_stored(path, shape, values.size(), stored.descr, formats::bytes_of(stored.bytes), options);
}

}  // namespace firth
