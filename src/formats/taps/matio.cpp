// matio is loaded when a .mat file is met. With HDF5 it brings some 35 libraries, and linking them
// would delay the start of every command.
#include "formats/taps/matio.hpp"

#include <fmt/core.h>
#include <matio.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "base/os/library.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/mat_limits.hpp"

namespace firth::formats {
namespace {

// matio reports some failures only to a callback, which has no argument of ours.
thread_local std::string matio_failure;

// NOLINTNEXTLINE(readability-non-const-parameter): matio's signature.
void note_matio_message(int level, char* message) {
  if (level <= MATIO_LOG_LEVEL_CRITICAL && matio_failure.empty()) matio_failure = message;
}

struct Matio {
  os::Library library = os::Library::load(FIRTH_MATIO_LIBRARY);

  // NOLINTNEXTLINE(cppcoreguidelines-macro-usage): a name is needed as a type and as text.
#define FIRTH_MATIO(member, name) decltype(&(name)) member = library.find<decltype(&(name))>(#name)
  FIRTH_MATIO(set_log, Mat_LogInitFunc);
  FIRTH_MATIO(open, Mat_Open);
  FIRTH_MATIO(close, Mat_Close);
  FIRTH_MATIO(next_variable, Mat_VarReadNextInfo);
  FIRTH_MATIO(read_data, Mat_VarReadDataAll);
  FIRTH_MATIO(free_variable, Mat_VarFree);
  FIRTH_MATIO(count_fields, Mat_VarGetNumberOfFields);
  FIRTH_MATIO(field_names, Mat_VarGetStructFieldnames);
#undef FIRTH_MATIO
};

template <class T>
std::vector<double> widened(const matvar_t& variable, std::size_t count) {
  if (variable.data == nullptr || variable.nbytes != count * sizeof(T)) return {};
  const std::span values(static_cast<const T*>(variable.data), count);
  std::vector<double> result(count);
  std::ranges::transform(values, result.begin(),
                         [](T value) { return static_cast<double>(value); });
  return result;
}

// Empty if matio has not read them.
std::vector<double> numbers_of(const matvar_t& variable, std::size_t count) {
  switch (variable.data_type) {
    case MAT_T_DOUBLE:
      return widened<double>(variable, count);
    case MAT_T_SINGLE:
      return widened<float>(variable, count);
    case MAT_T_INT8:
      return widened<std::int8_t>(variable, count);
    case MAT_T_UINT8:
      return widened<std::uint8_t>(variable, count);
    case MAT_T_INT16:
      return widened<std::int16_t>(variable, count);
    case MAT_T_UINT16:
      return widened<std::uint16_t>(variable, count);
    case MAT_T_INT32:
      return widened<std::int32_t>(variable, count);
    case MAT_T_UINT32:
      return widened<std::uint32_t>(variable, count);
    case MAT_T_INT64:
      return widened<std::int64_t>(variable, count);
    case MAT_T_UINT64:
      return widened<std::uint64_t>(variable, count);
    default:
      return {};
  }
}

class MatReader {
 public:
  MatReader(const Matio& matio, const os::File& file)
      : matio_(matio),
        name_(file.name()),
        // Deflate shrinks bytes at most 1032 times.
        numbers_left_(std::min<std::uint64_t>(most_taps_numbers, file.status().size * 1032)),
        file_(matio.open(name_.c_str(), MAT_ACC_RDONLY), matio.close) {
    if (!file_) {
      reject(name_, "is not a MATLAB file, or is damaged");
    }
  }

  std::vector<TapsVariable> read() && {
    using Variable = std::unique_ptr<matvar_t, decltype(matio_.free_variable)>;
    while (const Variable next{matio_.next_variable(file_.get()), matio_.free_variable}) {
      // What has no name is MATLAB's own record of the file's objects.
      if (next->name != nullptr && *next->name != '\0') add(*next, decode_field(next->name));
    }
    if (!variables_.empty()) return std::move(variables_);
    reject(name_,
           "no numbers can be read from it; if it holds a filter object, save its coefficients");
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the depth has been checked.
  void add(matvar_t& variable, const std::string& name) {
    if (variable.dims == nullptr || variable.isLogical != 0) return;
    double count = 1;  // The product of lengths may be beyond any integer.
    for (const std::size_t length : std::span(variable.dims, variable.rank)) {
      count *= static_cast<double>(length);
    }
    if (count == 0) return;
    if (variable.class_type == MAT_C_STRUCT || variable.class_type == MAT_C_CELL) {
      add_members(variable, name, count > 1);
    } else if (variable.class_type >= MAT_C_DOUBLE && variable.class_type <= MAT_C_UINT64) {
      variables_.push_back(read_numbers(variable, count));
      variables_.back().name = name;
    }
  }

  // Named as MATLAB would: "lab.kernel", "bank(2).kernel", "bank{2}".
  // NOLINTNEXTLINE(misc-no-recursion)
  void add_members(matvar_t& variable, const std::string& name, bool numbered) {
    const bool cell = variable.class_type == MAT_C_CELL;
    const std::size_t fields = cell ? 1 : matio_.count_fields(&variable);
    char* const* const names = matio_.field_names(&variable);
    if (variable.data == nullptr || fields == 0 || (!cell && names == nullptr)) return;
    const std::span members(static_cast<matvar_t**>(variable.data),
                            variable.nbytes / sizeof(matvar_t*));
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i] == nullptr || (!cell && names[i % fields] == nullptr)) continue;
      const std::string place = numbered ? fmt::format("({})", (i / fields) + 1) : "";
      add(*members[i], cell ? fmt::format("{}{{{}}}", name, i + 1)
                            : fmt::format("{}{}.{}", name, place, decode_field(names[i % fields])));
    }
  }

  TapsVariable read_numbers(matvar_t& variable, double count) {
    if (variable.isComplex != 0) return {.problem = "holds complex numbers, and taps are real"};
    if (variable.rank != 2) return {.problem = "is neither a vector nor a matrix"};
    if (count > static_cast<double>(numbers_left_)) {
      return {.problem = fmt::format("claims {:.0f} numbers, which are too many", count)};
    }
    const auto size = static_cast<std::size_t>(count);
    numbers_left_ -= size;
    matio_failure.clear();
    const bool failed = matio_.read_data(file_.get(), &variable) != 0 || !matio_failure.empty();
    const Matrix by_column{variable.dims[1],
                           failed ? std::vector<double>() : numbers_of(variable, size)};
    if (by_column.values.empty()) return {.problem = "cannot be read; the file is damaged"};
    return {.matrix = by_column.transposed()};
  }

  const Matio& matio_;
  std::string name_;
  std::uint64_t numbers_left_;
  std::unique_ptr<mat_t, decltype(matio_.close)> file_;
  std::vector<TapsVariable> variables_;
};

}  // namespace

std::vector<TapsVariable> read_with_matio(const os::Path& path) {
  const os::File file = open_regular(path);
  // Neither matio nor HDF5 is safe for threads.
  const std::unique_lock lock = os::lock_libraries();
  static const Matio matio;
  if (!matio.library) {
    reject(file.name(), fmt::format("a binary .mat file needs the matio library, which cannot be "
                                    "loaded ({}); install it, or use writematrix(b, 'taps.txt')",
                                    matio.library.error()));
  }
  check_mat_limits(file, matio.library);
  matio.set_log("firth", note_matio_message);
  return MatReader(matio, file).read();
}

}  // namespace firth::formats
