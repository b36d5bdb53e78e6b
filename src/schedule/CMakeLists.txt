firth_add_layer(schedule USES base opencl SOURCES
  chooser.cpp
  dispatcher.cpp
  shift.cpp)
