# Each folder adds its own sources.
firth_add_layer(dsp USES base)

add_subdirectory(design)
