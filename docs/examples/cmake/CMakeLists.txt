# Builds the first example against an installed Epicycle. If that is not in a standard place, name
# its prefix: cmake -S . -B build -DCMAKE_PREFIX_PATH=/opt/epicycle
cmake_minimum_required(VERSION 3.13)
project(spectra C)

find_package(epicycle 0.1 REQUIRED)
add_executable(spectra ../spectra.c ../spectra_main.c)
target_link_libraries(spectra PRIVATE epicycle::epicycle)
