cmake_minimum_required(VERSION 3.22)
project(firth VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Streaming multi-channel FIR filtering on CPU cores and OpenCL GPUs")

option(FIRTH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FIRTH_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(FIRTH_BUILD_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FIRTH_WITH_SNDFILE "Read and write WAV, through libsndfile" ON)
option(FIRTH_BUILD_FUZZERS "Build the libFuzzer programs, which need Clang" OFF)
option(FIRTH_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(CCACHE ccache)
  if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  endif()
endif()

include(cmake/dependencies.cmake)
include(cmake/embed_kernels.cmake)
include(cmake/targets.cmake)
include(cmake/unity.cmake)

add_subdirectory(src/base)
add_subdirectory(src/opencl)
add_subdirectory(src/schedule)
add_subdirectory(src/dsp)
add_subdirectory(src/formats)
add_subdirectory(src/pipeline)
add_subdirectory(src/cli)

if(FIRTH_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(FIRTH_BUILD_BENCH)
  add_subdirectory(bench)
endif()

if(FIRTH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
