# With CMAKE_UNITY_BUILD, a target's files are compiled in batches, so that headers are parsed once
# a batch. A file that Highway includes again for each instruction set must stand alone. It
# is also optimised in a debugging build, where it would be too slow to test.
# Its vectors would stay in memory if a sanitizer watched their addresses, and compiling would then
# take far longer. AddressSanitizer still checks every load and store of samples.
function(firth_keep_simd_out_of_batches directory)
  set(options $<$<CONFIG:Debug>:-O1>)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,-]*address")
    list(APPEND options -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr
         -fno-sanitize-address-use-after-scope)
  endif()
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      if(EXISTS ${source})
        file(STRINGS ${source} dispatched REGEX "hwy/foreach_target\\.h")
        if(dispatched)
          set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                      PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                      COMPILE_OPTIONS "${options}")
        endif()
      endif()
    endforeach()
  endforeach()

  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    firth_keep_simd_out_of_batches(${child})
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD)
  # Larger batches save little more, and would leave most cores of a workstation idle.
  if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
    set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
  endif()
  # A batch includes its files by their full paths. In __FILE__, those would keep ccache from
  # serving a clone in another folder.
  add_compile_options($<$<CXX_COMPILER_ID:GNU,Clang>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)
  cmake_language(DEFER CALL firth_keep_simd_out_of_batches ${PROJECT_SOURCE_DIR})
endif()
