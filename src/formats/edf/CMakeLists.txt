target_sources(firth_formats PRIVATE
  header.cpp
  output_header.cpp
  part_records.cpp
  prefilter.cpp
  range.cpp
  reader.cpp
  samples.cpp
  source.cpp
  timeline.cpp
  writer.cpp)
