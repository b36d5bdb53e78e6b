target_sources(firth_dsp PRIVATE
  batch_filter.cpp
  fft_plan.cpp
  kernels.cpp
  native_backend.cpp
  simd.cpp
  strand_filter.cpp
  tuning.cpp)

# The kernels keep vectors in arrays, which scalable instruction sets forbid. They use nothing that
# SSSE3 or the extensions of AVX-512 would add, and each target costs compile time.
target_compile_definitions(firth_dsp PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3|(HWY_AVX3-1))")
target_link_libraries(firth_dsp PRIVATE hwy::hwy)
