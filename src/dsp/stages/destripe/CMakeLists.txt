target_sources(firth_dsp PRIVATE
  cpu_destriper.cpp
  destripe_stage.cpp
  kernels.cpp
  opencl_destriper.cpp
  plan.cpp)
