add_custom_target(examples)

# The examples see firth as its users do. The programs are bin/example_<name>.
function(firth_add_example name library)
  add_executable(example_${name} ${name}.cpp)
  firth_configure_target(example_${name})
  target_link_libraries(example_${name} PRIVATE ${library})
  add_dependencies(examples example_${name})
endfunction()

firth_add_example(list_devices firth::opencl)

# A kernel in a file beside the program, which can be edited without compiling again.
firth_add_example(add_one firth::opencl)
file(GENERATE OUTPUT $<TARGET_FILE_DIR:example_add_one>/add_one.cl INPUT add_one.cl)

# A kernel inside the program.
firth_add_example(transpose firth::opencl)
firth_embed_kernels(example_transpose FILES transpose.cl)

firth_add_example(heat firth::schedule)
firth_add_example(textbook firth::schedule)
firth_embed_kernels(example_textbook FILES textbook.cl)

firth_add_example(live_filter firth::dsp)

firth_add_example(filter_recording firth::pipeline)

if(FIRTH_WITH_ML)
  firth_add_example(classify_stream "firth::dsp;firth::ml")
  add_custom_command(TARGET example_classify_stream POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/rhythm.onnx
                             $<TARGET_FILE_DIR:example_classify_stream>)
endif()
