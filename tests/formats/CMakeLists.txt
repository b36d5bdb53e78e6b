firth_add_test(formats USES firth::formats hwy::hwy SOURCES edf_test.cpp)
