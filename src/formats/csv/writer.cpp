// Any recording as a text table: a row of channel names, then a row for each frame.
#include <algorithm>
#include <charconv>

#include "base/sample_dispatch.hpp"
#include "formats/csv/cells.hpp"
#include "formats/format.hpp"
#include "formats/parsing.hpp"
#include "formats/table.hpp"

namespace firth::formats {
namespace {

class CsvWriter final : public Writer {
 public:
  CsvWriter(const RecordingInfo& info, const OutputRequest& request, OutputFiles& files)
      : shape_{Layout::interleaved, {request.channels.size(), Column{table_type(info, request)}}},
        scale_(info, request),
        separator_(extension_of(request.path) == ".csv" ? ',' : '\t'),
        file_(files.add(request.path)),
        text_(piece_samples * longest_cell, '\0') {
    std::string names;
    for (const OutputChannel& channel : request.channels) {
      names += text_cell(info.channels[channel.source].name, separator_) + separator_;
    }
    names.back() = '\n';
    file_.write(bytes_of(names));
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  void write(const Block& block, std::size_t records) override {
    scale_.apply(block, records);
    const View first = block.column(0);
    with_sample_type(first.type, [&]<class T>(T) {
      write_cells(static_cast<const T*>(first.data), records * shape_.columns.size());
    });
  }

  Outcome finish(std::vector<std::string>& /*warnings*/) override { return Outcome::complete; }

 private:
  static constexpr std::size_t piece_samples = 16384;
  static constexpr std::size_t longest_cell = 32;  // A double takes at most 24, and a comma 1.

  // Each number has the fewest digits that read back as the same value.
  template <class T>
  void write_cells(const T* samples, std::size_t count) {
    std::size_t column = 0;
    for (std::size_t done = 0; done < count;) {
      char* next = text_.data();
      for (const std::size_t end = std::min(count, done + piece_samples); done < end; ++done) {
        next = std::to_chars(next, next + longest_cell - 1, samples[done]).ptr;
        if (++column == shape_.columns.size()) column = 0;
        *next++ = column == 0 ? '\n' : separator_;
      }
      file_.write(bytes_of({text_.data(), next}));
    }
  }

  BlockShape shape_;
  PhysicalScale scale_;
  char separator_;
  os::File& file_;
  std::string text_;
};

}  // namespace

std::unique_ptr<Writer> make_csv_writer(const RecordingInfo& info, const OutputRequest& request,
                                        OutputFiles& files) {
  return std::make_unique<CsvWriter>(info, request, files);
}

}  // namespace firth::formats
