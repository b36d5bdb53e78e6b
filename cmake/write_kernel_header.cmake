# The build step of firth_embed_kernels(): writes HEADER, which defines a firth::EmbeddedSource in
# NAMESPACE for SOURCE and all that it includes, and HEADER.d, which lists those files.
cmake_minimum_required(VERSION 3.22)

# The files that `file` includes and that exist. One that does not may be in a skipped #if.
function(find_includes file result)
  set(pattern "#[ \t]*include[ \t]*\"([^\"]+)\"")
  file(STRINGS "${file}" lines REGEX "${pattern}")
  string(REGEX MATCHALL "${pattern}" directives "${lines}")
  cmake_path(GET file PARENT_PATH folder)
  set(found "")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE "${pattern}" "\\1" included "${directive}")
    cmake_path(ABSOLUTE_PATH included BASE_DIRECTORY "${folder}" NORMALIZE)
    if(EXISTS "${included}")
      list(APPEND found "${included}")
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

set(files "")
set(pending "${SOURCE}")
while(pending)
  list(POP_FRONT pending file)
  if(NOT file IN_LIST files)
    list(APPEND files "${file}")
    find_includes("${file}" includes)
    list(APPEND pending ${includes})
  endif()
endwhile()

cmake_path(GET SOURCE PARENT_PATH root)
cmake_path(GET SOURCE STEM LAST_ONLY stem)
string(MAKE_C_IDENTIFIER "${stem}" name)

set(arrays "")
set(entries "")
foreach(file IN LISTS files)
  list(FIND files "${file}" index)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${root}" OUTPUT_VARIABLE path)
  # Characters, since compilers limit the length of a string literal.
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${hex}")
  string(APPEND arrays "inline constexpr char text${index}[] = {\n${bytes}0};\n")
  string(APPEND entries "    {\"${path}\", {text${index}, sizeof text${index} - 1}},\n")
endforeach()

file(WRITE "${HEADER}" "// Written by firth_embed_kernels().
// NOLINTBEGIN
#pragma once

#include \"firth/opencl/source.hpp\"

namespace ${NAMESPACE} {
namespace ${name}_embedded {
${arrays}inline constexpr ::firth::EmbeddedFile files[] = {
${entries}};
}
inline constexpr ::firth::EmbeddedSource ${name}{${name}_embedded::files};
}
// NOLINTEND
")

string(REPLACE " " "\\ " rule "${HEADER}:;${files}")
list(JOIN rule " " rule)
file(WRITE "${HEADER}.d" "${rule}\n")
