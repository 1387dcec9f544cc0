# Clang 22 with the standard library of `g++`. It is named outright, so that clang-tidy finds the same one.
set(CMAKE_CXX_COMPILER clang++-22)
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_folder)
cmake_path(NORMAL_PATH gcc_folder)
set(CMAKE_CXX_FLAGS_INIT "--gcc-install-dir=${gcc_folder}")
