firth_add_test(base USES firth::base SOURCES
  limits_test.cpp
  text_test.cpp thread_pool_test.cpp
  values_test.cpp)
set_tests_properties(base PROPERTIES LABELS threads)
