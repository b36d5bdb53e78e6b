firth_add_layer(schedule USES base opencl SOURCES
  costs.cpp
  dispatcher.cpp
  explanation.cpp
  planner.cpp
  roster.cpp
  shift.cpp)

add_subdirectory(split)
