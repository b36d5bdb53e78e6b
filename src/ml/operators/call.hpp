// One node of a graph, as its operator sees it. What is wrong with it is an InvalidArgument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ml/onnx/graph.hpp"

namespace firth::ml::onnx {

using List = std::vector<std::int64_t>;

class Call {
 public:
  Call(const Node& node, std::vector<Value> values, TensorDevice host);

  std::vector<Value> inputs;
  std::vector<Value> results;

  /// Where constants are made.
  [[nodiscard]] const TensorDevice& host() const noexcept { return host_; }

  [[nodiscard]] std::size_t outputs_wanted() const noexcept { return node_->outputs.size(); }

  [[nodiscard]] bool has(std::size_t input) const noexcept;
  [[nodiscard]] bool has_integers(std::size_t input) const noexcept;
  [[nodiscard]] const Shape& shape(std::size_t input) const;
  [[nodiscard]] const Tensor& tensor(std::size_t input) const;
  [[nodiscard]] Tensor optional_tensor(std::size_t input) const;
  [[nodiscard]] const List& integers(std::size_t input) const;

  /// A tensor's values, unless they depend on the model's input.
  [[nodiscard]] std::optional<Array> known(const Tensor& tensor) const;

  /// The value of an input that has just one, and is known().
  [[nodiscard]] std::optional<float> known_number(std::size_t input) const;

  /// An attribute, if the node has it. `Type` is one of the alternatives of Attribute.
  template <class Type>
  [[nodiscard]] std::optional<Type> attribute(std::string_view name) {
    const Attribute* found = find(name);
    if (found == nullptr) return std::nullopt;
    if (!std::holds_alternative<Type>(*found)) reject_attribute(name, "is of the wrong type");
    return std::get<Type>(*found);
  }

  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise);
  [[nodiscard]] std::int64_t required_integer(std::string_view name);
  [[nodiscard]] float real(std::string_view name, float otherwise);
  [[nodiscard]] List list(std::string_view name);

  /// The place in `words` of a string attribute, which by default is the first.
  [[nodiscard]] std::size_t choice(std::string_view name,
                                   std::initializer_list<std::string_view> words);

  /// For an attribute that makes no difference to float32 inference.
  void ignore(std::string_view name) { std::ignore = find(name); }

  /// Refuses an attribute that the operator has not asked for, and so has not obeyed.
  void check_attributes_were_read() const;

  void add_result(Value value) { results.push_back(std::move(value)); }

 private:
  [[nodiscard]] const Attribute* find(std::string_view name);
  [[noreturn]] static void reject_attribute(std::string_view name, std::string_view problem);

  const Node* node_;
  TensorDevice host_;
  std::set<const Attribute*> read_;
};

/// Refuses negative lengths.
[[nodiscard]] Shape as_shape(const List& lengths);

/// Axes of a tensor of `rank`, counted from the first.
[[nodiscard]] std::vector<int> as_axes(const List& axes, std::size_t rank);

}  // namespace firth::ml::onnx
