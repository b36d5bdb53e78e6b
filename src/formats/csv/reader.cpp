// Text tables as recordings: a row for each frame. docs/csv.md says what is understood.
#include <utility>

#include "formats/csv/rewriter.hpp"
#include "formats/csv/table.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"

namespace firth::formats {
namespace {

class CsvReader final : public Reader {
 public:
  explicit CsvReader(const InputRequest& request)
      : file_(open_regular(request.path)),
        table_(survey_csv(file_, request)),
        rows_(file_, table_),
        shape_{Layout::interleaved, {table_.info.channels.size(), Column{SampleType::float64}}} {}

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return table_.info; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    auto* sample = static_cast<double*>(block.column(0).data);
    for (std::uint64_t frame = first; frame < first + count; ++frame) {
      const CsvCells& cells = rows_.at(frame);
      for (const std::size_t column : table_.channel_columns) {
        const std::optional<double> value =
            cell_value(cells[column], table_.layout.dialect.decimal);
        if (!value) reject(file_.name(), "it changed while being read");
        *sample++ = *value;
      }
    }
    return count;
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    if (!is_table(request.path)) {
      return make_raw_writer(info(), request, Layout::interleaved, files);
    }
    return make_csv_rewriter(file_, table_, request, files);
  }

 private:
  os::File file_;
  CsvTable table_;
  CsvRows rows_;
  BlockShape shape_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(const InputRequest& request) {
  return std::make_unique<CsvReader>(request);
}

}  // namespace firth::formats
