target_sources(firth_pipeline PRIVATE arguments.cpp table.cpp words.cpp)
