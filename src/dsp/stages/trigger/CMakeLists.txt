target_sources(firth_dsp PRIVATE held_samples.cpp trigger_decimator.cpp)
