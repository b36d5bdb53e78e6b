target_sources(firth_dsp PRIVATE
  aliasing.cpp
  bands.cpp
  butterworth.cpp
  cascade.cpp
  design.cpp
  fit.cpp
  fourier.cpp
  fractional_delay.cpp
  measure.cpp
  minimum_phase.cpp
  parts.cpp
  poles_and_zeros.cpp
  prototypes.cpp
  recursive.cpp
  response.cpp
  roots.cpp
  sections.cpp
  sinc.cpp
  window_rules.cpp)

# Eigen is slow to compile, so two files hold it. No value here is infinite, so GCC may multiply
# complex numbers without checking for that, which would take most of the time.
target_link_libraries(firth_dsp PRIVATE Eigen3::Eigen)
set_source_files_properties(fourier.cpp roots.cpp TARGET_DIRECTORY firth_dsp PROPERTIES
                            COMPILE_DEFINITIONS EIGEN_MPL2_ONLY
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
