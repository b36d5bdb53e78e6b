target_sources(firth_dsp PRIVATE
  cpu/kernels.cpp
  cpu/panel_filter.cpp
  cpu/recursion.cpp
  cpu/tuning.cpp
  iir_stage.cpp
  opencl/recursion.cpp
  plan.cpp)
