target_sources(firth_dsp PRIVATE
  plan.cpp
  weights.cpp)
