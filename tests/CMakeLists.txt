# firth_optimize_test(<target> <level>), in any kind of build.
function(firth_optimize_test target level)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O${level}>)
endfunction()

# firth_add_test(<name> USES <target>... SOURCES <file>...)
#
# One GoogleTest program, bin/test_<name>, which CTest runs whole. It sees the private headers, and
# tests/ as "support/<file>.hpp".
function(firth_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;SOURCES")
  add_executable(test_${name} ${arg_SOURCES} ${PROJECT_SOURCE_DIR}/tests/support/driver_leaks.cpp)
  firth_configure_target(test_${name})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src
                             ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE ${arg_USES} fmt::fmt GTest::gtest_main)
  # Most tests spend their time in the library, and would take longer to optimise than to run.
  firth_optimize_test(test_${name} 0)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(schedule)
add_subdirectory(dsp)
add_subdirectory(schedule/split)
add_subdirectory(formats)
add_subdirectory(pipeline)
add_subdirectory(cli)
add_subdirectory(pipeline/report)

# These need the build machine's own libraries and loader.
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(opencl)
  add_subdirectory(fuzz)
endif()

if(FIRTH_WITH_ML)
  add_subdirectory(ml)
endif()

if(FIRTH_BUILD_BENCH)
  add_subdirectory(bench)
endif()
