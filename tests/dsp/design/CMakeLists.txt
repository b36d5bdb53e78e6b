firth_add_test(design USES firth::dsp SOURCES design_test.cpp)
