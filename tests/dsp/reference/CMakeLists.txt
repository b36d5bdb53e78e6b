firth_add_test(reference USES firth_test_support SOURCES reference_test.cpp)
set_tests_properties(reference PROPERTIES LABELS threads)
