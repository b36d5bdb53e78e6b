target_sources(firth_dsp PRIVATE
  common_reference.cpp
  kernels.cpp
  plan.cpp
  reference.cpp)
