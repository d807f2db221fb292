# Builds the adapter against llama.cpp's source, which `install` unpacks into build/source.
cmake_minimum_required(VERSION 3.18)
project(adapter C CXX)

set(SOURCE ${CMAKE_BINARY_DIR}/source/vendor/llama.cpp)
set(GGML_CPU OFF CACHE BOOL "No model is run")
set(GGML_OPENMP OFF CACHE BOOL "")
set(BUILD_SHARED_LIBS ON CACHE BOOL "")
add_subdirectory(${SOURCE} llama EXCLUDE_FROM_ALL)
# Optimizing only the tokenizer halves the time that the build takes.
set_source_files_properties(${SOURCE}/src/llama-vocab.cpp ${SOURCE}/src/unicode.cpp
    TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O2)

add_executable(adapter adapter.cpp)
target_compile_features(adapter PRIVATE cxx_std_17)
target_compile_options(adapter PRIVATE -O2 -Wall -Wextra)
target_link_libraries(adapter llama)
