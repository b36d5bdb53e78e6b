// A matrix in a .mat file as a recording.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/limits.hpp"
#include "formats/matlab/array.hpp"
#include "formats/parsing.hpp"
#include "formats/possible_rate.hpp"
#include "formats/reading/streams.hpp"
#include "formats/table.hpp"

namespace firth::formats {
namespace {

constexpr std::size_t most_searched_fields = 10'000;

struct MatCandidate {
  std::string name;
  std::unique_ptr<MatArray> matrix;
  std::set<double> rates;  // Those of the nearest struct that states any.
};

bool names_mat_rate(std::string_view name) {
  constexpr auto words = std::to_array<std::string_view>(
      {"fs", "fsample", "samplefrequency", "samplerate", "samplingfreq", "samplingfrequency",
       "samplingrate", "sfreq", "srate"});
  std::string word = lower_case(name);
  std::erase(word, '_');
  return std::ranges::find(words, word) != words.end();
}

struct MatSearch {
  // NOLINTNEXTLINE(misc-no-recursion): it stops at the limit of depth.
  void search(MatArray& parent, const std::string& prefix, std::set<double> rates,
              std::size_t depth) {
    check_count(request.path.string(), searched += parent.fields.size(), "variables and fields",
                most_searched_fields);
    check_count(request.path.string(), depth, "levels of structs", deepest_mat_nesting);
    if (request.while_waiting) request.while_waiting();
    std::set<double> own_rates;
    for (const std::string& name : parent.fields) {
      const double rate = names_mat_rate(name) ? parent.number(name).value_or(0) : 0;
      if (is_possible_rate(rate)) own_rates.insert(rate);
    }
    if (!own_rates.empty()) rates = std::move(own_rates);
    for (std::size_t i = 0; i < parent.fields.size(); ++i) {
      if (parent.fields[i].empty()) continue;
      const std::string name = prefix + decode_field(parent.fields[i]);
      std::unique_ptr<MatArray> array = parent.member(i, 0);
      if (array->kind == MatKind::structure && array->count() == 1) {
        search(*array, name + ".", rates, depth + 1);
      } else if (array->kind == MatKind::numbers && array->shape.size() == 2 &&
                 array->count() > 1) {
        found.push_back({name, std::move(array), rates});
      }
    }
  }

  const InputRequest& request;
  std::vector<MatCandidate> found{};
  std::size_t searched = 0;
};

MatCandidate choose_mat_matrix(const InputRequest& request, RecordingInfo& info) {
  MatSearch search{request};
  search.search(*open_mat(request.path, request.while_waiting), "", {}, 0);
  std::vector<MatCandidate>& all = search.found;
  if (all.empty()) {
    reject(request.path.string(),
           "has no vector or matrix of real numbers, as a variable or in a single struct");
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const MatCandidate& each) { return each.matrix->count(); });
  std::vector<StreamEntry> entries;
  for (const MatCandidate& each : all) {
    entries.push_back({each.name, fmt::format("{} x {}", with_commas(each.matrix->shape[0]),
                                              with_commas(each.matrix->shape[1]))});
  }
  const std::optional<std::size_t> index = requested_stream(request, entries, info);
  if (!index && all.size() > 1) ask_for_stream(request, entries, "has several matrices");
  info.stream = info.streams[index.value_or(0)];
  return std::move(all[index.value_or(0)]);
}

// The options speak of the matrix as it is shown, as they do of a .npy array.
bool rows_are_channels(const InputRequest& request, const MatCandidate& chosen) {
  const std::uint64_t rows = chosen.matrix->shape[0];
  const std::uint64_t columns = chosen.matrix->shape[1];
  if (request.raw.layout) return request.raw.layout == Layout::planar;
  if (request.raw.channels == columns) return false;
  if (rows == 1 || request.raw.channels == rows) return true;
  if (!may_be_transposed(rows, columns)) return false;
  throw InvalidArgument(fmt::format(
      "{}: {} is {} x {}, and either axis may be time; give {} if its rows are the channels, or {} "
      "if its columns are",
      request.path.string(), excerpt(chosen.name), with_commas(rows), with_commas(columns),
      option_name("layout", "planar"), option_name("layout", "interleaved")));
}

}  // namespace

std::unique_ptr<Reader> open_matlab(const InputRequest& request) {
  RecordingInfo info{.format = "MATLAB", .files = {request.path}};
  const MatCandidate chosen = choose_mat_matrix(request, info);
  MatArray& matrix = *chosen.matrix;
  const bool by_rows = rows_are_channels(request, chosen);
  const std::uint64_t channels = matrix.shape[by_rows ? 0 : 1];
  check_channel_count(request.path.string(), static_cast<std::int64_t>(channels));
  info.records = matrix.count() / channels;
  check_claimed_frames(request.path.string(), static_cast<std::int64_t>(*info.records));

  std::optional<double> rate = request.raw.rate;
  if (!rate && chosen.rates.size() == 1) rate = *chosen.rates.begin();
  info.channels = numbered_channels(channels, rate);
  info.type = matrix.type;
  // MATLAB stores a matrix column by column.
  const Layout layout = by_rows ? Layout::interleaved : Layout::planar;
  return std::make_unique<MatrixReader>(std::move(info), layout, request.path.stem(), ".npy",
                                        matrix.frames(layout));
}

}  // namespace firth::formats
