#include "ml/onnx/constants.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "base/aligned_buffer.hpp"
#include "base/os/file.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "ml/onnx/wire.hpp"
#include "ml/tensor/shape.hpp"

namespace firth::ml::onnx {
namespace {

// A TensorProto. Its values are in one of four places.
struct Stored {
  std::string_view name;
  std::int64_t type = 0;
  std::vector<std::int64_t> lengths;
  std::vector<float> floats;
  std::vector<std::int64_t> integers;
  std::optional<std::string_view> raw;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;
};

void add_external_entry(std::string_view bytes, Stored& stored) {
  std::string_view key;
  std::string_view value;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == 1) key = field->bytes();
    if (field->number() == 2) value = field->bytes();
  }
  if (key == "location" || key == "offset" || key == "length") stored.external[key] = value;
}

Stored parse_stored(std::string_view bytes) {
  enum : std::uint8_t {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    external_data = 13,
    data_location = 14,
  };
  Stored stored;
  for (Message message(bytes); const auto field = message.next();) {
    const std::uint64_t number = field->number();
    if (number == dims) field->append_integers(stored.lengths);
    if (number == data_type) stored.type = field->integer();
    if (number == float_data) field->append_floats(stored.floats);
    if (number == int32_data || number == int64_data) field->append_integers(stored.integers);
    if (number == name) stored.name = field->bytes();
    if (number == raw_data) stored.raw = field->bytes();
    if (number == double_data) field->append_doubles(stored.floats);
    if (number == external_data) add_external_entry(field->bytes(), stored);
    if (number == data_location) stored.is_external = field->integer() == 1;
  }
  return stored;
}

// 0 for a type that firth cannot hold.
std::size_t stored_size(std::int64_t code) {
  if (code == type::float32 || code == type::int32) return 4;
  if (code == type::float64 || code == type::int64) return 8;
  return code == type::boolean ? 1 : 0;
}

void check_count(std::uint64_t found, std::uint64_t expected, const char* unit) {
  if (found == expected) return;
  throw InvalidArgument(fmt::format("its shape needs {} {}, and it has {}", with_commas(expected),
                                    unit, with_commas(found)));
}

std::uint64_t external_number(const Stored& stored, std::string_view key, std::uint64_t otherwise) {
  if (!stored.external.contains(key)) return otherwise;
  const std::string_view text = stored.external.at(key);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw InvalidArgument(fmt::format("its {} is {}, which is not a number", key, in_quotes(text)));
}

// A model may come from anyone, so it reads nothing outside its folder, by a link or otherwise.
os::Path weights_path(std::string_view location, const os::Path& model) {
  const os::Path relative(std::u8string(location.begin(), location.end()));
  const os::Path path = model.parent_path() / relative;
  const auto lies_beside = [&](const os::Path& file) {
    const os::Path within = os::full_path(path).lexically_relative(os::full_path(file));
    return !within.empty() && *within.begin() != "..";
  };
  // Where the model is itself a link, as in a cache of downloads, so are its weights.
  if (relative.has_root_path() || location.find('\0') != std::string_view::npos ||
      !(lies_beside(model.parent_path() / ".") ||
        lies_beside(os::full_path(model).parent_path()))) {
    throw InvalidArgument(
        fmt::format("its file {} is outside the model's folder", in_quotes(location)));
  }
  if (os::status_of(path).kind != os::FileKind::regular) {
    throw InvalidArgument(fmt::format(
        "its file {} is missing; keep it beside the model, under that name", in_quotes(location)));
  }
  return path;
}

std::string read_external(Stored& stored, std::uint64_t bytes, Reading& reading) {
  const std::string_view location = stored.external["location"];
  const os::Path path = weights_path(location, reading.graph.files.front());
  const auto [read, is_new] = reading.external_bytes.try_emplace(os::full_path(path));
  if (is_new) reading.graph.files.push_back(path);
  const os::File file = os::File::open_to_read(path);
  const std::uint64_t size = file.status().size;
  const std::uint64_t offset = external_number(stored, "offset", 0);
  check_count(external_number(stored, "length", bytes), bytes, "bytes");
  if (offset > size || bytes > size - offset) {
    throw InvalidArgument(fmt::format(
        "its file {} is cut off: it has {} bytes, and {} are needed from {} on",
        in_quotes(location), with_commas(size), with_commas(bytes), with_commas(offset)));
  }
  // Tied weights may share their bytes, but a file must not be multiplied by reading it again.
  read->second += bytes;
  if (read->second / 2 > size) {
    throw InvalidArgument(
        fmt::format("the constants read the file {} more than twice over", in_quotes(location)));
  }
  require_memory(2 * bytes, "a model's weights");
  std::string data(bytes, '\0');
  file.read_at(offset, std::as_writable_bytes(std::span(data)));
  return data;
}

template <class Raw, class Held>
void decode_as(std::string_view bytes, std::vector<Held>& values) {
  values.resize(bytes.size() / sizeof(Raw));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Raw value{};
    std::memcpy(&value, bytes.data() + (i * sizeof value), sizeof value);
    values[i] = static_cast<Held>(value);
  }
}

void decode_raw(std::string_view bytes, Stored& stored) {
  if (stored.type == type::float32) decode_as<float>(bytes, stored.floats);
  if (stored.type == type::float64) decode_as<double>(bytes, stored.floats);
  if (stored.type == type::int32) decode_as<std::int32_t>(bytes, stored.integers);
  if (stored.type == type::int64) decode_as<std::int64_t>(bytes, stored.integers);
  if (stored.type == type::boolean) decode_as<std::uint8_t>(bytes, stored.integers);
}

Value value_of(Stored& stored, Reading& reading) {
  // A negative length becomes one that is over the limit.
  Shape shape(stored.lengths.begin(), stored.lengths.end());
  const std::size_t count = checked_size(shape);
  const std::uint64_t bytes = std::uint64_t{count} * stored_size(stored.type);
  if (stored.is_external) {
    decode_raw(read_external(stored, bytes, reading), stored);
  } else if (stored.raw) {
    check_count(stored.raw->size(), bytes, "bytes");
    decode_raw(*stored.raw, stored);
  }
  if (stored.type == type::int32 || stored.type == type::int64) {
    check_count(stored.integers.size(), count, "values");
    return Integers{std::move(shape), std::move(stored.integers)};
  }
  if (stored.type == type::boolean) {
    for (const std::int64_t truth : stored.integers) stored.floats.push_back(truth == 0 ? 0 : 1);
  }
  check_count(stored.floats.size(), count, "values");
  return Tensor(reading.host, {std::move(shape), stored.floats});
}

}  // namespace

std::pair<std::string, Value> read_constant(std::string_view bytes, Reading& reading) {
  reading.constants.count();
  Stored stored = parse_stored(bytes);
  if (stored_size(stored.type) == 0) {
    reading.graph.unusable_types.push_back(stored.type);
    return {std::string(stored.name), Value()};
  }
  try {
    return {std::string(stored.name), value_of(stored, reading)};
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("the constant {}: {}", in_quotes(stored.name), error.what()));
  }
}

}  // namespace firth::ml::onnx
