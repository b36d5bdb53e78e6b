firth_add_layer(schedule USES base opencl SOURCES chooser.cpp)
