# What the tests of the filter and of the reference stage share, and all their code that touches
# every sample: unlike the tests, it is optimised.
add_library(firth_test_support STATIC allocations.cpp backends.cpp chains.cpp samples.cpp verdict.cpp
                                      ../fir/direct_sum.cpp ../fir/harness.cpp)
firth_configure_target(firth_test_support)
firth_optimize_test(firth_test_support 1)
target_include_directories(firth_test_support PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(firth_test_support PUBLIC firth::dsp
                      PRIVATE firth::opencl fmt::fmt GTest::gtest)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  # The forms of operator new that allocations.cpp counts.
  foreach(symbol _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_t
                 _ZnwmSt11align_val_tRKSt9nothrow_t)
    target_link_options(firth_test_support INTERFACE LINKER:--wrap=${symbol})
  endforeach()
  target_compile_definitions(firth_test_support PRIVATE FIRTH_WRAPS_NEW)
endif()
