firth_add_test(ml USES firth::ml firth_faulty_driver hwy::hwy SOURCES model_test.cpp tensor_test.cpp)
firth_optimize_test(test_ml 1)
set_tests_properties(ml PROPERTIES LABELS threads)

# The tests try each instruction set that the kernels were compiled for.
target_compile_definitions(test_ml PRIVATE $<TARGET_PROPERTY:firth_ml_native,COMPILE_DEFINITIONS>)

# For the tests in Python.
add_executable(run_models run_models.cpp)
firth_configure_target(run_models)
target_link_libraries(run_models PRIVATE firth::formats firth::ml)
