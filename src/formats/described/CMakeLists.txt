target_sources(firth_formats PRIVATE description.cpp described.cpp)
