firth_add_layer(schedule USES base opencl SOURCES
  account.cpp
  costs.cpp
  crew.cpp
  dispatcher.cpp
  explanation.cpp
  planner.cpp
  recruiter.cpp
  roster.cpp
  shift.cpp)

add_subdirectory(split)
