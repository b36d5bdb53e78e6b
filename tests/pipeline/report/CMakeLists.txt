firth_add_test(report USES firth::pipeline SOURCES report_test.cpp)
