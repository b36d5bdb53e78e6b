#include "firth/array_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/aligned_buffer.hpp"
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
std::vector<float> from_fortran_order(const Shape& shape, const std::vector<float>& stored) {
  std::vector<float> values(stored.size());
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

}  // namespace

Array read_array(const std::filesystem::path& path) {
  const os::File file = formats::open_regular(path);
  const formats::NpyHeader header = formats::read_npy_dictionary(file, formats::Ranks::any);
  if (header.type != SampleType::float32) {
    const char kind = header.descr[1];
    formats::reject(
        file.name(),
        fmt::format("holds {}{}, and must hold float32; save it with .astype(numpy.float32)",
                    kind == 'f'   ? "float"
                    : kind == 'i' ? "int"
                                  : "uint",
                    8 * header.encoding.size));
  }
  Array array{Shape(header.shape.begin(), header.shape.end()), {}};
  const std::uint64_t room = (file.status().size - header.data_offset) / sizeof(float);
  const std::uint64_t count = values_up_to(array.shape, room);
  if (count > room) {
    formats::reject(file.name(),
                    fmt::format("the file is cut off: its shape is {}, and only {} values follow",
                                as_python_tuple(array.shape), with_commas(room)));
  }
  require_memory(count * sizeof(float) * (header.fortran_order ? 2 : 1), file.name());
  array.values.resize(count);
  const std::span bytes = std::as_writable_bytes(std::span(array.values));
  file.read_at(header.data_offset, bytes);
  if (header.encoding.decode != nullptr) header.encoding.decode(bytes.data(), bytes.data(), count);
  if (header.fortran_order) array.values = from_fortran_order(array.shape, array.values);
  return array;
}

void check_array_output(const std::filesystem::path& path, const WriteArrayOptions& options) {
  if (formats::is_stream(path)) return;  // To open a pipe and close it would end it.
  formats::OutputFiles files(options.overwrite);
  start_array(files, path, options);
}

void write_array(const std::filesystem::path& path, const ArrayView& array,
                 const WriteArrayOptions& options) {
  constexpr std::size_t most_axes = 32;  // NumPy's limit.
  if (array.shape.size() > most_axes ||
      values_up_to(array.shape, array.values.size()) != array.values.size()) {
    throw InvalidArgument(fmt::format("{} values cannot be saved in the shape {}",
                                      with_commas(array.values.size()),
                                      as_python_tuple(array.shape)));
  }
  formats::OutputFiles files(options.overwrite);
  os::File& file = start_array(files, path, options);
  file.write(formats::bytes_of(formats::npy_header_text(SampleType::float32, array.shape)));
  file.write(std::as_bytes(array.values));
  files.commit();
}

}  // namespace firth
