target_sources(firth_dsp PRIVATE
  band_power.cpp
  model_outputs.cpp
  plan.cpp
  power_spectrum.cpp
  window_stage.cpp)
