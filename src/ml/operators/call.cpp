#include "ml/operators/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml::onnx {

Call::Call(const Node& node, std::vector<Tensor> values, TensorDevice host, TrainingMode* training)
    : inputs(std::move(values)), node_(&node), host_(std::move(host)), training_(training) {}

bool Call::has(std::size_t input) const noexcept {
  return input < inputs.size() && inputs[input];
}

const Tensor& Call::tensor(std::size_t input) const {
  if (!has(input)) throw InvalidArgument(fmt::format("its input {} is missing", input));
  return inputs[input];
}

Tensor Call::optional_tensor(std::size_t input) const {
  return has(input) ? tensor(input) : Tensor();
}

const Tensor& Call::known(std::size_t input) const {
  if (tensor(input).device() == host_) return tensor(input);
  throw InvalidArgument(
      fmt::format("its input {} depends on the data, and firth must know it beforehand", input));
}

List Call::integers(std::size_t input) const {
  if (holds_integers(tensor(input))) return known(input).download_integers().values;
  throw InvalidArgument(fmt::format("its input {} must hold integers", input));
}

std::vector<float> Call::reals(std::size_t input) const {
  return known(input).download().values;
}

std::int64_t Call::single_integer(std::size_t input) const {
  if (tensor(input).size() == 1) return known(input).download_integers().values.front();
  throw InvalidArgument(fmt::format("its input {} must be one value", input));
}

List Call::integers_or_list(std::size_t input, std::string_view name) {
  return has(input) ? integers(input) : list(name);
}

std::optional<float> Call::known_number(std::size_t input) const {
  if (tensor(input).size() != 1 || tensor(input).device() != host_) return std::nullopt;
  return reals(input).front();
}

std::size_t Call::axis(std::int64_t otherwise) {
  return axis_of(integer("axis", otherwise), shape(0).size());
}

Tensor Call::table_of_reals(Shape shape, const std::function<double(std::size_t)>& value) const {
  StoragePointer table =
      Internals::backend(host_).allocate(checked_size(shape), Precision::float32);
  for (std::size_t i = 0; i < table->size; ++i) table->values()[i] = static_cast<float>(value(i));
  return Internals::tensor(std::move(shape), std::move(table));
}

Tensor Call::table_of_integers(Shape shape,
                               const std::function<std::int64_t(std::size_t)>& value) const {
  StoragePointer table = Internals::backend(host_).allocate(checked_size(shape), Precision::int64);
  for (std::size_t i = 0; i < table->size; ++i)
    table->allocation.host.as<std::int64_t>()[i] = value(i);
  return Internals::tensor(std::move(shape), std::move(table), ElementType::int64);
}

Tensor Call::constant(const List& values) const {
  return {host_, IntegerArrayView{{values.size()}, values}, ElementType::int64};
}

Tensor Call::constant(const std::vector<float>& values) const {
  return {host_, ArrayView{{values.size()}, values}};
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

void expect_shape(const Call& call, std::size_t input, const Shape& shape) {
  if (call.shape(input) == shape) return;
  throw InvalidArgument(fmt::format("its input {} has the shape {}, and must have {}", input,
                                    shape_text(call.shape(input)), shape_text(shape)));
}

void expect_rank(const Call& call, std::size_t input, std::size_t rank) {
  if (call.shape(input).size() == rank) return;
  throw InvalidArgument(fmt::format("its input {} has the shape {}, and must have {} axes", input,
                                    shape_text(call.shape(input)), rank));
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
