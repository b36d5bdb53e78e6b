target_sources(firth_dsp PRIVATE
  aliasing.cpp
  bands.cpp
  butterworth.cpp
  design.cpp
  fit.cpp
  fourier.cpp
  fractional_delay.cpp
  measure.cpp
  minimum_phase.cpp
  parts.cpp
  response.cpp
  sinc.cpp
  window_rules.cpp)
