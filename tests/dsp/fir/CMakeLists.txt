find_package(rapidcheck REQUIRED)

firth_add_test(fir USES firth_test_support firth_faulty_driver rapidcheck SOURCES
  faults_test.cpp
  filtering_test.cpp
  interface_test.cpp
  opencl_methods_test.cpp
  property_test.cpp
  samples_test.cpp
  sizes_test.cpp
  stream_test.cpp)
set_tests_properties(fir PROPERTIES LABELS threads)
