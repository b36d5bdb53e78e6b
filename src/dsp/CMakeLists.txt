# Each folder adds its own sources.
firth_add_layer(dsp USES base opencl schedule SOURCES backend.cpp blocks.cpp coding.cpp trigger.cpp)

add_subdirectory(design)
add_subdirectory(fir)
add_subdirectory(native)
add_subdirectory(opencl)
add_subdirectory(reference)

firth_embed_kernels(firth_dsp NAMESPACE firth::dsp::kernels
                    FILES opencl/convert.cl opencl/direct.cl opencl/overlap_save.cl
                          opencl/overlap_save_passes.cl reference/reference.cl)
