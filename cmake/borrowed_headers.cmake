# For a cross-build with no libraries for the target: uses the build machine's copies as headers
# alone. They are linked into a folder of their own, because the one they are in also holds the
# headers of the build machine's C library.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed_headers)
file(MAKE_DIRECTORY ${borrowed})
foreach(entry CL CLI fast_float fmt hwy nlohmann xxhash.h zconf.h zlib.h)
  file(CREATE_LINK ${FIRTH_BORROW_HEADERS_FROM}/${entry} ${borrowed}/${entry} SYMBOLIC)
endforeach()

foreach(library CLI11::CLI11 FastFloat::fast_float fmt::fmt hwy::hwy nlohmann_json::nlohmann_json)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${borrowed})
endforeach()
add_library(Eigen3::Eigen INTERFACE IMPORTED)
target_include_directories(Eigen3::Eigen INTERFACE ${FIRTH_BORROW_HEADERS_FROM}/eigen3)
set(OPENCL_INCLUDE_DIR ${borrowed})
set(XXHASH_INCLUDE_DIR ${borrowed})

target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)

# These cannot be used as headers alone. Highway can, with base/os/highway_dispatch.cpp.
set(FIRTH_WITH_HDF5 OFF)
set(FIRTH_WITH_MATIO OFF)
set(FIRTH_WITH_PUGIXML OFF)
set(FIRTH_WITH_SNDFILE OFF)

# zlib is loaded at run time. Debian has a build of it for Windows, which goes beside the command.
set(ZLIB_INCLUDE_DIR ${borrowed})
if(FIRTH_WITH_ZLIB AND WIN32)
  find_file(ZLIB_DLL zlib1.dll PATHS /usr/x86_64-w64-mingw32/lib NO_DEFAULT_PATH)
  firth_need("zlib for Windows" libz-mingw-w64 IF ZLIB_DLL OPTION FIRTH_WITH_ZLIB)
endif()

if(FIRTH_BUILD_TESTS)
  find_path(GTEST_SOURCE_DIR src/gtest-all.cc PATHS /usr/src/googletest/googletest)
  firth_need("The sources of GoogleTest" googletest IF GTEST_SOURCE_DIR OPTION FIRTH_BUILD_TESTS)
endif()

firth_stop_if_missing()

if(FIRTH_BUILD_TESTS)
  add_library(gtest STATIC ${GTEST_SOURCE_DIR}/src/gtest-all.cc)
  target_include_directories(gtest SYSTEM PUBLIC ${GTEST_SOURCE_DIR}/include PRIVATE ${GTEST_SOURCE_DIR})
  add_library(gtest_main STATIC ${GTEST_SOURCE_DIR}/src/gtest_main.cc)
  target_link_libraries(gtest_main PUBLIC gtest Threads::Threads)
  add_library(GTest::gtest ALIAS gtest)
  add_library(GTest::gtest_main ALIAS gtest_main)
endif()
