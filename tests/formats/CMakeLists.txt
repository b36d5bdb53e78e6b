firth_add_test(formats USES firth::formats hwy::hwy
               SOURCES edf_test.cpp events_test.cpp labels_test.cpp request_test.cpp scale_test.cpp)
if(FIRTH_WITH_SNDFILE)
  target_compile_definitions(test_formats PRIVATE FIRTH_WITH_SNDFILE)
endif()
