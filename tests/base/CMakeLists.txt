firth_add_test(base USES firth::base SOURCES
  file_test.cpp
  text_test.cpp thread_pool_test.cpp
  values_test.cpp)
set_tests_properties(base PROPERTIES LABELS threads)

if(WIN32)
  target_sources(test_base PRIVATE windows_test.cpp)
else()
  target_sources(test_base PRIVATE limits_test.cpp)
endif()
