add_library(firth_faulty_driver STATIC faulty_driver.cpp)
firth_configure_target(firth_faulty_driver)
target_include_directories(firth_faulty_driver PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(firth_faulty_driver SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
firth_optimize_test(firth_faulty_driver 0)
target_link_libraries(firth_faulty_driver PUBLIC firth::opencl GTest::gtest)
