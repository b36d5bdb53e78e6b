// Text tables as recordings: a row for each frame. docs/csv.md says what is understood.
#include <fmt/core.h>

#include <utility>

#include "base/option_name.hpp"
#include "formats/csv/rewriter.hpp"
#include "formats/csv/survey.hpp"
#include "formats/parsing.hpp"
#include "formats/raw.hpp"

namespace firth::formats {
namespace {

// Reads the channels of one rate, from wherever in the table their frames are.
class GroupReader {
 public:
  GroupReader(const os::File& file, const CsvTable& table, std::size_t group)
      : table_(table), rows_(file, table.encoding, table.rules) {
    for (std::size_t channel = 0; channel < table.channel_columns.size(); ++channel) {
      if (table.timing.group_of[table.channel_columns[channel]] == group)
        channels_.push_back(channel);
    }
  }

  void read(std::uint64_t first_record, std::size_t records, const Block& block) {
    if (channels_.empty()) return;
    const std::size_t per_record = table_.info.channels[channels_.front()].frames_per_record;
    const std::ptrdiff_t stride = block.column(channels_.front()).frame_stride;
    std::vector<std::pair<std::size_t, double*>> targets;
    targets.reserve(channels_.size());
    for (const std::size_t channel : channels_) {
      targets.emplace_back(table_.channel_columns[channel],
                           static_cast<double*>(block.column(channel).data));
    }
    seek(first_record * per_record);
    for (std::size_t i = 0; i < records * per_record; ++i) {
      next_frame();
      for (const auto& [column, samples] : targets) {
        const std::optional<double> value =
            cell_value(rows_.cells()[column], table_.rules.dialect.decimal);
        if (!value) reject_changed();
        samples[static_cast<std::ptrdiff_t>(i) * stride] = *value;
      }
    }
  }

 private:
  [[noreturn]] void reject_changed() const {
    reject(table_.info.files.front().string(), "it changed while being read");
  }

  void next_frame() {
    for (RowKind kind = rows_.next(); kind != RowKind::frame; kind = rows_.next()) {
      if (kind == RowKind::end) reject_changed();
    }
    ++next_frame_;
  }

  void seek(std::uint64_t frame) {
    const std::uint64_t mark = frame / CsvTable::frames_per_mark;
    if (frame < next_frame_ || mark > next_frame_ / CsvTable::frames_per_mark) {
      rows_.seek(table_.marks[mark]);
      next_frame_ = mark * CsvTable::frames_per_mark;
    }
    while (next_frame_ < frame) next_frame();
  }

  const CsvTable& table_;
  CsvRows rows_;
  std::vector<std::size_t> channels_;
  std::uint64_t next_frame_ = UINT64_MAX;
};

class CsvReader final : public Reader {
 public:
  explicit CsvReader(const InputRequest& request)
      : file_(open_regular(request.path)), table_(survey_csv(file_, request)) {
    const std::size_t groups = table_.timing.groups.size();
    for (std::size_t group = 0; group < groups; ++group) groups_.emplace_back(file_, table_, group);
    shape_.layout = groups == 1 ? Layout::interleaved : Layout::planar;
    for (const Channel& channel : table_.info.channels) {
      shape_.columns.push_back({SampleType::float64, channel.frames_per_record});
    }
  }

  [[nodiscard]] const RecordingInfo& info() const noexcept override { return table_.info; }
  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override {
    for (GroupReader& group : groups_) group.read(first, count, block);
    return count;
  }

  [[nodiscard]] bool can_keep_header(const OutputRequest& request) const override {
    return can_rewrite_csv(table_, request);
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const override {
    if (is_table(request.path)) return make_csv_rewriter(file_, table_, request, files);
    if (groups_.size() > 1) {
      throw InvalidArgument(
          fmt::format("{}: a pipe holds one rate, and the channels have several; write .csv, or "
                      ".npy with {}",
                      file_.name(), option_name("pick")));
    }
    return make_raw_writer(info(), request, Layout::interleaved, files);
  }

 private:
  os::File file_;
  CsvTable table_;
  std::vector<GroupReader> groups_;
  BlockShape shape_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(const InputRequest& request) {
  return std::make_unique<CsvReader>(request);
}

}  // namespace firth::formats
