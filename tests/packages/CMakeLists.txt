# A user's project, which scripts/check_packages builds outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(uses_firth LANGUAGES CXX)

if(FIRTH_URL)
  include(FetchContent)
  FetchContent_Declare(firth GIT_REPOSITORY ${FIRTH_URL} GIT_TAG ${FIRTH_COMMIT})
  FetchContent_MakeAvailable(firth)
else()
  find_package(firth ${FIRTH_VERSION} EXACT REQUIRED COMPONENTS pipeline)
endif()

add_executable(filter_recording filter_recording.cpp)
target_link_libraries(filter_recording PRIVATE firth::pipeline $<TARGET_NAME_IF_EXISTS:firth::ml>)
firth_embed_kernels(filter_recording FILES add_one.cl)
