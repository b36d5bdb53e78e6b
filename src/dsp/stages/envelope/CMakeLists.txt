target_sources(firth_dsp PRIVATE
  magnitude.cpp
  plan.cpp)
