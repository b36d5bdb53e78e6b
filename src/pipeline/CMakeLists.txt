firth_add_layer(pipeline USES base schedule dsp formats)

add_subdirectory(report)
