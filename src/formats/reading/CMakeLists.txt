target_sources(firth_formats PRIVATE cursor.cpp read_only.cpp runs.cpp streams.cpp timeline.cpp)

if(FIRTH_WITH_ZLIB)
  target_sources(firth_formats PRIVATE inflater.cpp)
  target_include_directories(firth_formats SYSTEM PRIVATE ${ZLIB_INCLUDE_DIR})
  target_compile_definitions(firth_formats PRIVATE FIRTH_ZLIB_LIBRARY="${ZLIB_RUNTIME_NAME}")
else()
  target_sources(firth_formats PRIVATE inflater_absent.cpp)
endif()
