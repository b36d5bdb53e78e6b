firth_add_test(fir USES firth_test_support firth_faulty_driver SOURCES
  faults_test.cpp
  filtering_test.cpp
  interface_test.cpp
  opencl_methods_test.cpp
  samples_test.cpp
  sizes_test.cpp
  stream_test.cpp)
set_tests_properties(fir PROPERTIES LABELS threads)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(rapidcheck REQUIRED)
  target_sources(test_fir PRIVATE property_test.cpp)
  target_link_libraries(test_fir PRIVATE rapidcheck)
endif()
