// matio is loaded when a MATLAB file is met. With HDF5 it brings some 35 libraries, and linking
// them would delay the start of every command. Neither is safe for threads, so all that is here is
// called under os::lock_libraries().
#pragma once

#include <matio.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/os/library.hpp"

namespace firth::formats {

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

/// Refuses `file` if matio cannot be loaded.
[[nodiscard]] const Matio& require_matio(std::string_view file);

/// Fills the variable's `data`, unless that has been done. Returns whether it could.
[[nodiscard]] bool read_matio_data(mat_t& file, matvar_t& variable);

/// Its `count` real numbers, or none if they cannot be read.
[[nodiscard]] std::vector<double> read_matio_numbers(mat_t& file, matvar_t& variable,
                                                     std::size_t count);

/// Calls `function(T{})`, where T is the C++ type of one of matio_types, if that is a number.
template <class Function>
void with_mat_type(std::uint32_t type, const Function& function) {
  if (type == MAT_T_DOUBLE) function(double{});
  if (type == MAT_T_SINGLE) function(float{});
  if (type == MAT_T_INT8) function(std::int8_t{});
  if (type == MAT_T_UINT8) function(std::uint8_t{});
  if (type == MAT_T_INT16) function(std::int16_t{});
  if (type == MAT_T_UINT16) function(std::uint16_t{});
  if (type == MAT_T_INT32) function(std::int32_t{});
  if (type == MAT_T_UINT32) function(std::uint32_t{});
  if (type == MAT_T_INT64) function(std::int64_t{});
  if (type == MAT_T_UINT64) function(std::uint64_t{});
}

}  // namespace firth::formats
