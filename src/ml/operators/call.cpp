#include "ml/operators/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/shape.hpp"

namespace firth::ml::onnx {

Call::Call(const Node& node, std::vector<Value> values, TensorDevice host)
    : inputs(std::move(values)), node_(&node), host_(std::move(host)) {}

bool Call::has(std::size_t input) const noexcept {
  return input < inputs.size() && !std::holds_alternative<std::monostate>(inputs[input]);
}

bool Call::has_integers(std::size_t input) const noexcept {
  return has(input) && std::holds_alternative<Integers>(inputs[input]);
}

const Shape& Call::shape(std::size_t input) const {
  return has_integers(input) ? std::get<Integers>(inputs[input]).shape : tensor(input).shape();
}

const Tensor& Call::tensor(std::size_t input) const {
  if (!has(input)) throw InvalidArgument(fmt::format("its input {} is missing", input));
  if (has_integers(input)) {
    throw InvalidArgument(fmt::format("its input {} holds integers, and must be float32", input));
  }
  return std::get<Tensor>(inputs[input]);
}

Tensor Call::optional_tensor(std::size_t input) const {
  return has(input) ? tensor(input) : Tensor();
}

const List& Call::integers(std::size_t input) const {
  if (has_integers(input)) return std::get<Integers>(inputs[input]).values;
  throw InvalidArgument(
      fmt::format("its input {} {}", input, has(input) ? "must hold integers" : "is missing"));
}

std::optional<Array> Call::known(const Tensor& tensor) const {
  return tensor.device() == host_ ? std::optional(tensor.download()) : std::nullopt;
}

std::optional<float> Call::known_number(std::size_t input) const {
  const std::optional<Array> array =
      tensor(input).size() == 1 ? known(tensor(input)) : std::nullopt;
  return array ? std::optional(array->values.front()) : std::nullopt;
}

const Attribute* Call::find(std::string_view name) {
  const auto found = node_->attributes.find(name);
  return found == node_->attributes.end() ? nullptr : *read_.insert(&found->second).first;
}

void Call::reject_attribute(std::string_view name, std::string_view problem) {
  throw InvalidArgument(fmt::format("its attribute {} {}", in_quotes(name), problem));
}

std::int64_t Call::integer(std::string_view name, std::int64_t otherwise) {
  return attribute<std::int64_t>(name).value_or(otherwise);
}

std::int64_t Call::required_integer(std::string_view name) {
  if (find(name) == nullptr) reject_attribute(name, "is missing");
  return integer(name, 0);
}

float Call::real(std::string_view name, float otherwise) {
  return attribute<float>(name).value_or(otherwise);
}

List Call::list(std::string_view name) {
  return attribute<List>(name).value_or(List());
}

std::size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::optional<std::string> word = attribute<std::string>(name);
  if (!word) return 0;
  const auto* const found = std::find(words.begin(), words.end(), *word);
  if (found == words.end()) reject_attribute(name, "has the unknown value " + in_quotes(*word));
  return static_cast<std::size_t>(found - words.begin());
}

void Call::check_attributes_were_read() const {
  for (const auto& [name, value] : node_->attributes) {
    if (!read_.contains(&value)) reject_attribute(name, "is not supported");
  }
}

Shape as_shape(const List& lengths) {
  for (const std::int64_t length : lengths) {
    if (length < 0) throw InvalidArgument(fmt::format("a length of {} is not possible", length));
  }
  return {lengths.begin(), lengths.end()};
}

std::vector<int> as_axes(const List& axes, std::size_t rank) {
  std::vector<int> result;
  for (const std::int64_t axis : axes) result.push_back(static_cast<int>(axis_of(axis, rank)));
  return result;
}

}  // namespace firth::ml::onnx
