target_sources(firth_formats PRIVATE alignment.cpp events.cpp header.cpp reader.cpp records.cpp)
