# Builds the first example against an installed Epicycle.
cmake_minimum_required(VERSION 3.13)
project(spectra C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(EPICYCLE REQUIRED IMPORTED_TARGET epicycle)

add_executable(spectra ../spectra.c ../spectra_main.c)
target_link_libraries(spectra PRIVATE PkgConfig::EPICYCLE)
