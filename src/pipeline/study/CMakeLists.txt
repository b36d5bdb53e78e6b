target_sources(firth_pipeline PRIVATE
  figures.cpp
  outliers.cpp
  places.cpp
  report_page.cpp
  search.cpp
  side_by_side.cpp
  source.cpp
  study.cpp
  study_job.cpp
  study_report.cpp)

target_link_libraries(firth_pipeline PRIVATE nlohmann_json::nlohmann_json)
