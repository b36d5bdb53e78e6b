// Protocol Buffers' wire format, which is all of protobuf that an ONNX file needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace firth::ml::onnx {

/// One field of a message. Each way of reading it throws InvalidArgument if it is of another type.
class Field {
 public:
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }

  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] float real() const;

  /// A string, or a message within this one.
  [[nodiscard]] std::string_view bytes() const;

  /// The whole field with its key, to be copied into another message.
  [[nodiscard]] std::string_view encoded() const noexcept { return encoded_; }

  /// For a repeated field, whose values may come one to a field or packed.
  void append_integers(std::vector<std::int64_t>& values) const;
  void append_floats(std::vector<float>& values) const;
  void append_doubles(std::vector<float>& values) const;

 private:
  friend class Message;
  enum class Type : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

  void expect(Type type) const;

  std::uint64_t number_ = 0;
  Type type_ = Type::varint;
  std::uint64_t varint_ = 0;
  std::string_view bytes_;  // For every type but a varint.
  std::string_view encoded_;
};

/// Gives the fields of a message in turn. They point into its bytes, and never past them.
class Message {
 public:
  explicit Message(std::string_view bytes) noexcept : rest_(bytes) {}

  /// Throws InvalidArgument if the message is cut off or malformed.
  [[nodiscard]] std::optional<Field> next();

 private:
  std::string_view rest_;
};

/// The message or string in one field of a message.
[[nodiscard]] std::optional<std::string_view> part_of(std::string_view bytes, std::uint64_t number);

/// Fields as they are stored. A message is its fields, end to end.
[[nodiscard]] std::string integer_field(std::uint64_t number, std::uint64_t value);
[[nodiscard]] std::string bytes_field(std::uint64_t number, std::string_view bytes);

}  // namespace firth::ml::onnx
