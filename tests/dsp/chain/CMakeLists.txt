file(GLOB sources CONFIGURE_DEPENDS *.cpp)
firth_add_test(chain USES firth_test_support firth_faulty_driver SOURCES ${sources})
set_tests_properties(chain PROPERTIES LABELS threads)
