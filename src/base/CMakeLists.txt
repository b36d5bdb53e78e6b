firth_add_layer(base SOURCES
  aligned_buffer.cpp
  copy_samples.cpp
  encoding.cpp
  error.cpp
  hash.cpp
  os/renaming.cpp
  stream.cpp
  taps.cpp
  text.cpp
  thread_pool.cpp
  version.cpp
  view.cpp)

if(WIN32)
  target_sources(firth_base PRIVATE os/file_windows.cpp os/names_windows.cpp os/system_windows.cpp
                                     os/terminal_windows.cpp)
  target_compile_definitions(firth_base PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
else()
  target_sources(firth_base PRIVATE os/file_posix.cpp os/folder_posix.cpp os/limits.cpp
                                     os/system_posix.cpp os/terminal_posix.cpp)
endif()

if(WIN32)
  target_sources(firth_base PRIVATE os/encoding_windows.cpp os/library_windows.cpp
                                     os/process_windows.cpp os/program_windows.cpp)
else()
  target_sources(firth_base PRIVATE os/encoding_posix.cpp os/library_posix.cpp
                                     os/process_posix.cpp os/program_posix.cpp)
  target_link_libraries(firth_base PRIVATE ${CMAKE_DL_LIBS})
endif()

if(MINGW)
  target_sources(firth_base PRIVATE os/utf8_paths_mingw.cpp)
  target_link_options(firth_base INTERFACE LINKER:--wrap=mbrtowc)
endif()

if(FIRTH_BORROW_HEADERS_FROM)
  target_sources(firth_base PRIVATE os/highway_dispatch.cpp)
  firth_use_simd(firth_base)
endif()

target_include_directories(firth_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(firth_base PUBLIC Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS FIRTH_VERSION="${PROJECT_VERSION}")
