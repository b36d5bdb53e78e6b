firth_add_test(split USES firth::schedule firth_faulty_driver SOURCES
  split_kernel_test.cpp
  whole_job_test.cpp)
firth_embed_kernels(test_split FILES ${PROJECT_SOURCE_DIR}/examples/textbook.cl)

# On PoCL: two unequal devices, whose largest buffer is 256 MiB.
set_tests_properties(split PROPERTIES LABELS threads
                     ENVIRONMENT "POCL_DEVICES=pthread basic;POCL_MEMORY_LIMIT=1")
