target_sources(firth_formats PRIVATE header.cpp reader.cpp trailer.cpp)
