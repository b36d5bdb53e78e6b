target_sources(firth_pipeline PRIVATE
  bitmap.cpp
  chart.cpp
  design_files.cpp
  excerpts.cpp
  gather.cpp
  interference.cpp
  markup.cpp
  methods.cpp
  report.cpp
  response_charts.cpp
  signal_charts.cpp
  site_charts.cpp
  whole_response.cpp)
