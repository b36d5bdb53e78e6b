firth_add_test(bench USES bench_jobs SOURCES check_test.cpp)
