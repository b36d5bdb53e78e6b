firth_add_test(pipeline USES firth::pipeline SOURCES filter_file_test.cpp)
set_tests_properties(pipeline PROPERTIES LABELS threads)
