// From source files, as people save them, to the one text that a driver compiles.
//
// firth reads included files itself. That way they are part of the cache's key, they can be
// embedded, and no driver's handling of -I, of spaces in paths or of encodings matters. #line
// directives keep the compiler's messages pointing at the original files.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "firth/opencl/source.hpp"

namespace firth::opencl {

struct SourceText {
  std::string name;  ///< Of the main file, for messages.
  std::string text;

  /// False if an #include was left for the compiler, which may then read files that firth has not.
  bool self_contained = true;
};

using IncludeFolders = std::span<const std::filesystem::path>;

[[nodiscard]] SourceText expand_text(std::string_view text, IncludeFolders folders);
[[nodiscard]] SourceText expand_embedded(const EmbeddedSource& source, IncludeFolders folders);

/// Looks in the working directory and then beside the executable. Throws FileError.
[[nodiscard]] SourceText expand_file(const std::filesystem::path& path, IncludeFolders folders);

/// One file with no byte-order mark, LF line ends and blank comments. Lines keep their numbers.
[[nodiscard]] std::string clean_source(std::string_view bytes);

}  // namespace firth::opencl
