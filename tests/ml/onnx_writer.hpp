// Writes small ONNX models, for tests that have no Python.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace firth::test {

class OnnxWriter {
 public:
  using List = std::vector<std::int64_t>;

  /// A negative length is free.
  OnnxWriter& input(std::string_view name, const List& shape) {
    std::string axes;
    for (const std::int64_t length : shape)
      axes += field(1, length < 0 ? field(2, "n") : field(1, length));
    return add(11, field(1, name) + field(2, field(1, field(1, float32) + field(2, axes))));
  }

  OnnxWriter& output(std::string_view name) {
    return add(12, field(1, name) + field(2, field(1, field(1, float32))));
  }

  OnnxWriter& floats(std::string_view name, const List& shape, const std::vector<float>& values) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    return add(5, repeated(1, shape) + field(2, float32) + field(8, name) + field(9, bytes));
  }

  OnnxWriter& floats_in(std::string_view name, const List& shape, std::string_view file) {
    return add(5, repeated(1, shape) + field(2, float32) + field(8, name) + field(14, 1) +
                      field(13, field(1, "location") + field(2, file)) +
                      field(13, field(1, "offset") + field(2, "4")));
  }

  OnnxWriter& integers(std::string_view name, const List& values) {
    return add(
        5, field(1, std::ssize(values)) + field(2, int64) + field(8, name) + repeated(7, values));
  }

  /// `attributes` are from the next three functions, joined with +.
  OnnxWriter& node(std::string_view type, const std::vector<std::string_view>& inputs,
                   std::string_view output, const std::string& attributes = "") {
    std::string body = field(2, output) + field(4, type) + attributes;
    for (const std::string_view name : inputs) body += field(1, name);
    return add(1, body);
  }

  static std::string number(std::string_view name, std::int64_t value) {
    return field(5, field(1, name) + field(3, value) + field(20, 2));
  }

  static std::string word(std::string_view name, std::string_view value) {
    return field(5, field(1, name) + field(4, value) + field(20, 3));
  }

  static std::string list(std::string_view name, const List& values) {
    return field(5, field(1, name) + repeated(8, values) + field(20, 7));
  }

  [[nodiscard]] std::string bytes() const {
    return field(1, 10) + field(7, graph_) + field(8, field(2, 20));
  }

 private:
  static constexpr std::int64_t float32 = 1;
  static constexpr std::int64_t int64 = 7;

  static std::string varint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    return bytes + static_cast<char>(value);
  }

  static std::string field(std::uint64_t number, std::int64_t value) {
    return varint(8 * number) + varint(value);
  }

  static std::string field(std::uint64_t number, std::string_view bytes) {
    return varint((8 * number) + 2) + varint(bytes.size()) + std::string(bytes);
  }

  static std::string repeated(std::uint64_t number, const List& values) {
    std::string bytes;
    for (const std::int64_t value : values) bytes += field(number, value);
    return bytes;
  }

  OnnxWriter& add(std::uint64_t number, const std::string& body) {
    graph_ += field(number, body);
    return *this;
  }

  std::string graph_;
};

}  // namespace firth::test
