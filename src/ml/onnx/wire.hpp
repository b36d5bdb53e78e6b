// Reading Protocol Buffers' wire format, which is all of protobuf that an ONNX file needs.
#pragma once

#include <cstdint>
#include <optional>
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

}  // namespace firth::ml::onnx
