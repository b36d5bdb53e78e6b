# firth_embed_kernels(<target> [NAMESPACE <namespace>] FILES <file.cl>...)
#
# Compiles OpenCL C files, and the files that they #include "by a relative path", into <target>.
# For add_one.cl, the target's sources can then say:
#
#   #include "add_one.cl.hpp"
#   context.build(kernels::add_one)
#
# The namespace is `kernels` unless given. Editing any of the files rebuilds the target.
function(firth_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE" "FILES")
  if(NOT arg_FILES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: firth_embed_kernels(<target> [NAMESPACE <name>] FILES <file>...)")
  endif()
  if(NOT arg_NAMESPACE)
    set(arg_NAMESPACE kernels)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_kernel_header.cmake)
  foreach(file IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file FILENAME name)
    set(header ${folder}/${name}.hpp)
    add_custom_command(
      OUTPUT ${header}
      COMMAND ${CMAKE_COMMAND} -DSOURCE=${file} -DHEADER=${header} -DNAMESPACE=${arg_NAMESPACE}
              -P ${script}
      DEPENDS ${file} ${script}
      DEPFILE ${header}.d
      COMMENT "Embedding ${name}"
      VERBATIM)
    target_sources(${target} PRIVATE ${header})
  endforeach()
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
