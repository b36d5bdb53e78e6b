firth_add_test(opencl USES firth::opencl SOURCES
  running_test.cpp)
