include(${CMAKE_CURRENT_LIST_DIR}/missing.cmake)

find_package(Threads REQUIRED)

# zlib is loaded at run time, by a name that has not changed since version 1.0.
set(ZLIB_RUNTIME_NAME $<IF:$<PLATFORM_ID:Windows>,zlib1.dll,$<IF:$<PLATFORM_ID:Darwin>,libz.1.dylib,libz.so.1>>)

set(FIRTH_BORROW_HEADERS_FROM "" CACHE PATH "Use the dependencies in this folder as headers alone")
if(FIRTH_BORROW_HEADERS_FROM)
  include(${CMAKE_CURRENT_LIST_DIR}/borrowed_headers.cmake)
  return()
endif()

find_package(CLI11 QUIET)
firth_need(CLI11 libcli11-dev IF CLI11_FOUND)
find_package(Eigen3 3.4 QUIET NO_MODULE)
firth_need(Eigen libeigen3-dev IF Eigen3_FOUND)
find_package(fmt QUIET)
firth_need(fmt libfmt-dev IF fmt_FOUND)
find_package(hwy QUIET)
firth_need(Highway libhwy-dev IF hwy_FOUND)
find_package(FastFloat QUIET)
firth_need(fast_float libfast-float-dev IF FastFloat_FOUND)
find_package(nlohmann_json QUIET)
firth_need(nlohmann/json nlohmann-json3-dev IF nlohmann_json_FOUND)

# xxHash is used as a header (XXH_INLINE_ALL), in base/hash.cpp alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
firth_need(xxHash libxxhash-dev IF XXHASH_INCLUDE_DIR)

# Only the Khronos headers: drivers are loaded at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h)
firth_need("The OpenCL headers" opencl-c-headers IF OPENCL_INCLUDE_DIR)

if(FIRTH_WITH_SNDFILE)
  find_path(SNDFILE_INCLUDE_DIR sndfile.h)
  find_library(SNDFILE_LIBRARY sndfile)
  firth_need(libsndfile libsndfile1-dev IF SNDFILE_INCLUDE_DIR SNDFILE_LIBRARY
             OPTION FIRTH_WITH_SNDFILE)
endif()

if(FIRTH_WITH_MATIO)
  find_path(MATIO_INCLUDE_DIR matio.h)
  find_library(MATIO_LIBRARY matio)
  firth_need(matio libmatio-dev IF MATIO_INCLUDE_DIR MATIO_LIBRARY OPTION FIRTH_WITH_MATIO)
endif()

if(FIRTH_WITH_HDF5)
  find_path(HDF5_HEADER_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
  find_library(HDF5_SERIAL_LIBRARY NAMES hdf5_serial hdf5)
  firth_need(HDF5 libhdf5-dev IF HDF5_HEADER_DIR HDF5_SERIAL_LIBRARY OPTION FIRTH_WITH_HDF5)
endif()

if(FIRTH_WITH_ZLIB)
  find_path(ZLIB_INCLUDE_DIR zlib.h)
  firth_need(zlib zlib1g-dev IF ZLIB_INCLUDE_DIR OPTION FIRTH_WITH_ZLIB)
endif()

# The static library where there is one, so that no start has to load it.
if(FIRTH_WITH_PUGIXML)
  find_path(PUGIXML_INCLUDE_DIR pugixml.hpp)
  find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml)
  firth_need(pugixml libpugixml-dev IF PUGIXML_INCLUDE_DIR PUGIXML_LIBRARY
             OPTION FIRTH_WITH_PUGIXML)
endif()

if(FIRTH_BUILD_TESTS)
  find_package(GTest QUIET)
  firth_need(GoogleTest libgtest-dev IF GTest_FOUND OPTION FIRTH_BUILD_TESTS)
endif()

if(FIRTH_BUILD_PYTHON)
  # CMake knows the stable ABI from 3.26 on, and scikit-build-core brings it to older ones.
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  firth_need("Python 3.11 or later, with its headers" python3-dev IF Python_FOUND)
endif()

firth_stop_if_missing()

# matio and HDF5 are loaded at run time, by the names of the versions whose headers were compiled.
# Sets PREFIX_RUNTIME_NAME, and PREFIX_PACKAGE to Debian's package, which is numbered likewise.
function(firth_name_at_run_time prefix library package)
  file(REAL_PATH ${library} file)
  set(name ${file})
  if(name MATCHES "/([^/]+\\.so\\.([0-9]+))[.0-9]*$")
    set(name ${CMAKE_MATCH_1})
    string(APPEND package ${CMAKE_MATCH_2})
  endif()
  string(REPLACE libhdf5-103 libhdf5-103-1 package ${package})
  set(${prefix}_RUNTIME_NAME ${name} PARENT_SCOPE)
  set(${prefix}_PACKAGE ${package} PARENT_SCOPE)
endfunction()

if(FIRTH_WITH_MATIO)
  firth_name_at_run_time(MATIO ${MATIO_LIBRARY} libmatio)
endif()
if(FIRTH_WITH_HDF5)
  firth_name_at_run_time(HDF5 ${HDF5_SERIAL_LIBRARY} libhdf5-)
endif()

# nanobind is a Python package, so the interpreter knows where it is.
if(FIRTH_BUILD_PYTHON)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET HINTS ${nanobind_folder})
  if(NOT nanobind_FOUND)
    message(FATAL_ERROR "nanobind is missing: run `${Python_EXECUTABLE} -m pip install nanobind`")
  endif()
endif()
