#include "ml/onnx/wire.hpp"

#include <cstring>

#include "firth/error.hpp"

namespace firth::ml::onnx {
namespace {

[[noreturn]] void reject_cut_off() {
  throw InvalidArgument("the file is cut off, or is not an ONNX model");
}

[[noreturn]] void reject_malformed() {
  throw InvalidArgument("the file is damaged, or is not an ONNX model");
}

std::string_view take_bytes(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) reject_cut_off();
  const std::string_view bytes = rest.substr(0, count);
  rest.remove_prefix(count);
  return bytes;
}

// Seven bits to a byte, the lowest first. The eighth says that more follow.
std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(rest, 1).front());
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  reject_malformed();
}

std::string as_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

template <class Stored>
void append_fixed(std::string_view bytes, std::vector<float>& values) {
  while (!bytes.empty()) {
    Stored value{};
    std::memcpy(&value, take_bytes(bytes, sizeof value).data(), sizeof value);
    values.push_back(static_cast<float>(value));
  }
}

}  // namespace

void Field::expect(Type type) const {
  if (type_ != type) reject_malformed();
}

std::int64_t Field::integer() const {
  expect(Type::varint);
  return static_cast<std::int64_t>(varint_);
}

float Field::real() const {
  expect(Type::fixed32);
  float value = 0;
  std::memcpy(&value, bytes_.data(), sizeof value);
  return value;
}

std::string_view Field::bytes() const {
  expect(Type::bytes);
  return bytes_;
}

void Field::append_integers(std::vector<std::int64_t>& values) const {
  if (type_ == Type::varint) {
    values.push_back(integer());
    return;
  }
  for (std::string_view rest = bytes(); !rest.empty();) {
    values.push_back(static_cast<std::int64_t>(take_varint(rest)));
  }
}

void Field::append_floats(std::vector<float>& values) const {
  append_fixed<float>(type_ == Type::fixed32 ? bytes_ : bytes(), values);
}

void Field::append_doubles(std::vector<float>& values) const {
  append_fixed<double>(type_ == Type::fixed64 ? bytes_ : bytes(), values);
}

std::optional<Field> Message::next() {
  if (rest_.empty()) return std::nullopt;
  const std::string_view start = rest_;
  const std::uint64_t key = take_varint(rest_);
  Field field;
  field.number_ = key >> 3U;
  field.type_ = static_cast<Field::Type>(key & 7U);
  if (field.number_ == 0) reject_malformed();
  switch (field.type_) {
    case Field::Type::varint:
      field.varint_ = take_varint(rest_);
      break;
    case Field::Type::fixed64:
      field.bytes_ = take_bytes(rest_, 8);
      break;
    case Field::Type::bytes:
      field.bytes_ = take_bytes(rest_, take_varint(rest_));
      break;
    case Field::Type::fixed32:
      field.bytes_ = take_bytes(rest_, 4);
      break;
    default:
      reject_malformed();
  }
  field.encoded_ = start.substr(0, start.size() - rest_.size());
  return field;
}

std::optional<std::string_view> part_of(std::string_view bytes, std::uint64_t number) {
  std::optional<std::string_view> part;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == number) part = field->bytes();
  }
  return part;
}

std::string integer_field(std::uint64_t number, std::uint64_t value) {
  return as_varint(number << 3U) + as_varint(value);
}

std::string bytes_field(std::uint64_t number, std::string_view bytes) {
  return (as_varint((number << 3U) | 2U) + as_varint(bytes.size())).append(bytes);
}

}  // namespace firth::ml::onnx
