firth_add_test(formats USES firth::formats hwy::hwy SOURCES edf_test.cpp labels_test.cpp scale_test.cpp)
