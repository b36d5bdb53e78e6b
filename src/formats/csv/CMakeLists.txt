target_sources(firth_formats PRIVATE
  cells.cpp
  clock.cpp
  dialect.cpp
  layout.cpp
  lines.cpp
  reader.cpp
  rewriter.cpp
  table.cpp
  writer.cpp)
