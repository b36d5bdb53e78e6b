firth_add_layer(pipeline USES base schedule dsp formats SOURCES
  block_size.cpp
  filter_file.cpp
  filter_files.cpp
  lane.cpp
  plan.cpp
  pump.cpp
  recipe.cpp
  routes.cpp
  scans.cpp
  selection.cpp
  stages.cpp
  summary.cpp)

add_subdirectory(report)
