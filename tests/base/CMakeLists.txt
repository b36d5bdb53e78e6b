firth_add_test(base USES firth::base SOURCES
  thread_pool_test.cpp
  values_test.cpp)
