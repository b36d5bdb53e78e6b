find_package(Threads REQUIRED)

set(FIRTH_BORROW_HEADERS_FROM "" CACHE PATH "Use the dependencies in this folder as headers alone")
if(FIRTH_BORROW_HEADERS_FROM)
  include(${CMAKE_CURRENT_LIST_DIR}/borrowed_headers.cmake)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(FastFloat REQUIRED)
find_package(nlohmann_json REQUIRED)

if(FIRTH_WITH_SNDFILE)
  find_path(SNDFILE_INCLUDE_DIR sndfile.h)
  find_library(SNDFILE_LIBRARY sndfile)
  if(NOT SNDFILE_INCLUDE_DIR OR NOT SNDFILE_LIBRARY)
    message(FATAL_ERROR "libsndfile is missing: install libsndfile1-dev, or do without WAV files "
                        "by adding -DFIRTH_WITH_SNDFILE=OFF")
  endif()
endif()

# xxHash is used as a header (XXH_INLINE_ALL), in base/hash.cpp alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Only the Khronos headers: drivers are loaded at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)

# matio is loaded at run time, by the name of the version whose header was compiled.
if(FIRTH_WITH_MATIO)
  find_path(MATIO_INCLUDE_DIR matio.h)
  find_library(MATIO_LIBRARY matio)
  if(NOT MATIO_INCLUDE_DIR OR NOT MATIO_LIBRARY)
    message(FATAL_ERROR "matio is missing: install libmatio-dev, or set -DFIRTH_WITH_MATIO=OFF")
  endif()
  file(REAL_PATH ${MATIO_LIBRARY} matio_file)
  string(REGEX REPLACE "^.*/(.+\\.so\\.[0-9]+)[.0-9]*$" "\\1" MATIO_RUNTIME_NAME ${matio_file})
endif()
