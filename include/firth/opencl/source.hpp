// What the headers written by CMake's firth_embed_kernels() are made of.
#pragma once

#include <span>
#include <string_view>

namespace firth {

struct EmbeddedFile {
  std::string_view path;  ///< Relative to the folder of the program's main file.
  std::string_view text;
};

/// A program's main file, followed by the files that it includes.
struct EmbeddedSource {
  std::span<const EmbeddedFile> files;
};

}  // namespace firth
