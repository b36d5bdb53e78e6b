target_sources(firth_pipeline PRIVATE arguments.cpp arrays.cpp table.cpp words.cpp)
