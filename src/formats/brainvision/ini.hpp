// The text of a BrainVision header or marker file: sections of key=value lines. Every byte that is
// not set is written back as it was, so the file keeps its encoding and its line ends.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

/// Sections and keys are asked for in lower case, and match in any.
class VisionIni {
 public:
  VisionIni(std::string name, std::string_view text);

  /// Throws FileError unless the first line says that it is a BrainVision file.
  [[nodiscard]] static VisionIni read(const os::Path& path);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// The lines of a section that have a value, in order.
  [[nodiscard]] std::vector<std::size_t> lines_of(std::string_view section) const;

  [[nodiscard]] std::string_view value(std::size_t line) const;
  void set(std::size_t line, std::string_view value);

  /// Empty if the key is missing.
  [[nodiscard]] std::string_view value(std::string_view section, std::string_view key) const;

  /// Does nothing if the key is missing.
  void set(std::string_view section, std::string_view key, std::string_view value);

  /// Points a key of [Common Infos] at a file in the same folder. Throws InvalidArgument if the
  /// file's encoding cannot spell its name.
  void link(std::string_view key, const os::Path& file);

  /// Adds a line to the free text that ends a header.
  void add_comment(std::string_view text);

  [[nodiscard]] std::string text() const;

 private:
  using LinesByKey = std::multimap<std::string, std::size_t, std::less<>>;

  [[nodiscard]] std::optional<std::size_t> find(std::string_view section,
                                                std::string_view key) const;

  std::string name_;
  std::vector<std::string> lines_;  // Without their line feeds.
  std::map<std::string, LinesByKey, std::less<>> sections_;
};

inline constexpr std::string_view vision_common = "common infos";

}  // namespace firth::formats
