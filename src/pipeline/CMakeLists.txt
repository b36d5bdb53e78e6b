firth_add_layer(pipeline USES base schedule dsp formats SOURCES
  block_size.cpp
  filter_file.cpp
  filter_files.cpp
  lane.cpp
  losses.cpp
  plan.cpp
  progress_teller.cpp
  pump.cpp
  recipe.cpp
  results.cpp
  routes.cpp
  scans.cpp
  selection.cpp
  stages.cpp
  summaries.cpp
  triggers.cpp)

add_subdirectory(options)
add_subdirectory(report)
