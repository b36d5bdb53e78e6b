#include "formats/reading/cursor.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

std::string_view padded_text(std::string_view field) {
  return trim(field.substr(0, field.find('\0')));
}

Cursor::Cursor(const os::File& file, os::WhileWaiting while_waiting)
    : file_(file), while_waiting_(std::move(while_waiting)), size_(file.status().size) {}

void Cursor::fill(std::size_t count) {
  constexpr std::size_t buffer_bytes = 64U << 10U;
  constexpr std::uint64_t fills_per_call = 8;  // In Python, each call takes the GIL.
  if (count > left()) refuse_cut_off();
  if (fills_++ % fills_per_call == 0 && while_waiting_) while_waiting_();
  buffer_start_ = UINT64_MAX;  // If the read fails, the buffer holds nothing.
  buffer_.resize(std::min<std::uint64_t>(std::max(count, buffer_bytes), left()));
  file_.read_at(position_, std::as_writable_bytes(std::span(buffer_)));
  buffer_start_ = position_;
}

void Cursor::refuse_cut_off() const {
  throw CutOffError(fmt::format("{}: the file is cut off: it ends at byte {}, within {}", name(),
                                with_commas(size_), part_));
}

void Cursor::refuse_damaged(std::uint64_t position, std::string_view problem) const {
  reject(name(), fmt::format("is damaged at byte {}: {}", with_commas(position), problem));
}

std::string cut_off_warning(const Cursor& file, std::uint64_t position, std::string_view unit) {
  return fmt::format("{}: the file is cut off within a {}, so it is read up to byte {} of {}",
                     file.name(), unit, with_commas(position), with_commas(file.size()));
}

}  // namespace firth::formats
