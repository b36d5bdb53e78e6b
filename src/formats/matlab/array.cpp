#include "formats/matlab/array.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::uint64_t MatArray::count() const noexcept {
  constexpr std::uint64_t most = std::uint64_t{1} << 62U;
  std::uint64_t product = shape.empty() ? 0 : 1;
  for (const std::uint64_t length : shape) {
    product = length != 0 && product > most / length ? most : product * length;
  }
  return product;
}

std::unique_ptr<MatArray> MatArray::field(std::string_view name, std::size_t element) {
  const auto found = std::ranges::find(fields, name);
  if (found == fields.end() || element >= count()) return nullptr;
  return member(found - fields.begin(), element);
}

std::optional<double> MatArray::number(std::string_view name, std::size_t element) {
  const std::unique_ptr<MatArray> array = field(name, element);
  if (!array || array->kind != MatKind::numbers || array->count() != 1) return std::nullopt;
  const double value = array->values().front();
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string MatArray::text(std::string_view name, std::size_t element) {
  constexpr std::uint64_t longest = 4096;
  const std::unique_ptr<MatArray> array = field(name, element);
  if (!array || array->kind != MatKind::text || array->count() == 0 || array->count() > longest ||
      array->shape.front() != 1) {
    return {};
  }
  return std::string(trim(array->letters()));
}

std::unique_ptr<MatArray> open_mat(const os::Path& path, const os::WhileWaiting& while_waiting) {
  os::File file = open_regular(path);
  if (is_hdf5_mat(file)) return open_hdf5_array(path);
  return open_matio_array(std::move(file), while_waiting);
}

}  // namespace firth::formats
