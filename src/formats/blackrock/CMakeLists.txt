target_sources(firth_formats PRIVATE nev.cpp nsx.cpp reader.cpp)
