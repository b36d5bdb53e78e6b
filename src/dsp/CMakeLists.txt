# Each folder adds its own sources.
firth_add_layer(dsp USES base opencl schedule)
firth_use_simd(firth_dsp)

add_subdirectory(chain)
add_subdirectory(design)
add_subdirectory(estimate)
add_subdirectory(plan)
add_subdirectory(rows)

file(GLOB stages CONFIGURE_DEPENDS stages/*/CMakeLists.txt)
list(TRANSFORM stages REPLACE "/CMakeLists.txt$" "")
foreach(stage IN LISTS stages)
  add_subdirectory(${stage})
endforeach()

# A file that is generated must belong to the folder that defines its target.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cl)
firth_embed_kernels(firth_dsp NAMESPACE firth::dsp::kernels FILES ${kernels})
