target_sources(firth_formats PRIVATE folder.cpp header.cpp one_file.cpp reader.cpp)
