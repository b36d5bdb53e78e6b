target_sources(firth_dsp PRIVATE fill_stage.cpp plan.cpp)
