firth_add_test(formats USES firth::formats
               SOURCES edf_test.cpp events_test.cpp labels_test.cpp request_test.cpp scale_test.cpp)
firth_use_simd(test_formats)
if(FIRTH_WITH_SNDFILE)
  target_compile_definitions(test_formats PRIVATE FIRTH_WITH_SNDFILE)
endif()
