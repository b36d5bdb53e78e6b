add_subdirectory(design)
