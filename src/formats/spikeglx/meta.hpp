// A SpikeGLX .meta file: lines of key=value. Lines that are not set are written back as they were.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

class SpikeglxMeta {
 public:
  /// Throws FileError, also if the file is past the limits of size, lines or table fields.
  explicit SpikeglxMeta(const os::Path& path);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;

  /// The value, if it is a finite number above 0.
  [[nodiscard]] std::optional<double> positive(std::string_view key) const;

  /// The value, if it is a whole number.
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;

  /// What stands in each pair of brackets of a table such as "(0,384)(0 0 0 500 250 1)".
  [[nodiscard]] std::vector<std::string_view> table(std::string_view key) const;

  /// A new key goes before the tables, whose keys start with '~'.
  void set(std::string_view key, std::string_view value);

  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::size_t line_of(std::string_view key) const;

  std::string name_;
  std::vector<std::string> lines_;  // Without their ends.
  std::string_view line_end_ = "\n";
};

/// The whole numbers in a list such as "384,0,1" or "0 0 500"; empty if anything else is in it.
[[nodiscard]] std::vector<std::int64_t> integer_list(std::string_view text, char separator);

/// The channels in a list such as "0:3,768", in order; empty if anything else is in it.
[[nodiscard]] std::vector<std::int64_t> channel_list(std::string_view text);

/// The inverse of channel_list().
[[nodiscard]] std::string channel_list_text(std::span<const std::int64_t> channels);

/// The number of each of the `saved` channels among all that were acquired. Empty if the header
/// does not add up.
[[nodiscard]] std::vector<std::int64_t> acquisition_numbers(const SpikeglxMeta& meta,
                                                            std::size_t saved);

}  // namespace firth::formats
