firth_add_test(ml USES firth::ml firth_faulty_driver SOURCES model_test.cpp tensor_test.cpp)
firth_optimize_test(test_ml 1)
set_tests_properties(ml PROPERTIES LABELS threads)

# For the tests in Python.
add_executable(run_models run_models.cpp)
firth_configure_target(run_models)
target_include_directories(run_models PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(run_models PRIVATE firth::formats firth::ml)
