add_subdirectory(support)
add_subdirectory(design)
add_subdirectory(fir)
add_subdirectory(reference)
