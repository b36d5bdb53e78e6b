// The reader of a format whose samples are one matrix in a container, as in MATLAB's or HDF5's.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "formats/reading/read_only.hpp"

namespace firth::formats {

/// Fills the start of a block with `count` frames from `first` on.
using ReadFrames = std::function<void(std::uint64_t first, std::size_t count, const Block& block)>;

class MatrixReader final : public ReadOnlyReader {
 public:
  /// `extension` is that of its output in a folder of many.
  MatrixReader(RecordingInfo info, Layout layout, os::Path stem, std::string extension,
               ReadFrames read_frames)
      : ReadOnlyReader(std::move(info), layout, std::move(stem)),
        extension_(std::move(extension)),
        read_frames_(std::move(read_frames)) {}

  [[nodiscard]] std::string output_extensions() const override { return extension_; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    read_frames_(first, count, block);
    return count;
  }

 private:
  std::string extension_;
  ReadFrames read_frames_;
};

}  // namespace firth::formats
