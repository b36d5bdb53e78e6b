add_custom_target(benchmarks)

# firth_add_benchmark(<name> USES <target>... SOURCES <file>...)
#
# One program, bin/bench_<name>, which the `benchmarks` target builds.
function(firth_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;SOURCES")
  add_executable(bench_${name} ${arg_SOURCES})
  firth_configure_target(bench_${name})
  target_link_libraries(bench_${name} PRIVATE ${arg_USES} fmt::fmt)
  add_dependencies(benchmarks bench_${name})
endfunction()

add_subdirectory(fir)

firth_add_benchmark(split USES firth::schedule SOURCES split.cpp)

# It makes the raw C calls through the runtime's private table of driver functions.
firth_add_benchmark(launch USES firth::opencl SOURCES launch.cpp)
target_include_directories(bench_launch PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(bench_launch SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})

# It sets the kernels' tuning, which is private.
if(FIRTH_WITH_ML)
  firth_add_benchmark(ml USES firth::formats firth::ml SOURCES ml.cpp)
  target_include_directories(bench_ml PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
