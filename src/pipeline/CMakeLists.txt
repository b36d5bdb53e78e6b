firth_add_layer(pipeline USES base schedule dsp formats SOURCES
  block_size.cpp
  column_view.cpp
  filter_file.cpp
  input.cpp
  output.cpp
  plan.cpp
  progress_reporter.cpp
  pump.cpp
  read_sections.cpp
  request.cpp
  route.cpp
  scans.cpp
  steps.cpp
  summaries.cpp
  time_logs.cpp
  triggers.cpp
  window_model.cpp)

if(FIRTH_WITH_ML)
  target_sources(firth_pipeline PRIVATE train_file.cpp)
  target_link_libraries(firth_pipeline PUBLIC firth::ml)
  target_compile_definitions(firth_pipeline PRIVATE FIRTH_WITH_ML)
endif()

add_subdirectory(options)
add_subdirectory(report)
add_subdirectory(study)
