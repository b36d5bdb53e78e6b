# For a cross-build with no libraries for the target: uses the build machine's copies as headers
# alone. They are linked into a folder of their own, because the one they are in also holds the
# headers of the build machine's C library.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed_headers)
file(MAKE_DIRECTORY ${borrowed})
foreach(entry CL CLI fast_float fmt hwy nlohmann xxhash.h)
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

# Highway's library is needed only to choose an instruction set at run time.
target_compile_definitions(hwy::hwy INTERFACE HWY_COMPILE_ONLY_STATIC)

# These cannot be used as headers alone.
set(FIRTH_WITH_HDF5 OFF)
set(FIRTH_WITH_PUGIXML OFF)
set(FIRTH_WITH_SNDFILE OFF)
set(FIRTH_WITH_ZLIB OFF)
