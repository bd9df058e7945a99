# find_package(Sabir) gives the targets Sabir::sabir (the library) and Sabir::program, and the functions
# sabir_add_plugin and sabir_add_test. It works wherever the installation, or the build tree, now is.
if(TARGET Sabir::sabir)
  return()
endif()
get_filename_component(Sabir_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Sabir::nn SHARED IMPORTED GLOBAL)
set_target_properties(Sabir::nn PROPERTIES
  IMPORTED_LOCATION "${Sabir_PREFIX}/lib/libsabir_nn.so"
  INTERFACE_INCLUDE_DIRECTORIES "${Sabir_PREFIX}/include"
  INTERFACE_COMPILE_FEATURES c_std_11)

add_library(Sabir::sabir SHARED IMPORTED GLOBAL)
set_target_properties(Sabir::sabir PROPERTIES
  IMPORTED_LOCATION "${Sabir_PREFIX}/lib/libsabir.so"
  INTERFACE_LINK_LIBRARIES Sabir::nn)

add_library(Sabir::sheet SHARED IMPORTED GLOBAL)
set_target_properties(Sabir::sheet PROPERTIES
  IMPORTED_LOCATION "${Sabir_PREFIX}/lib/libsabir_sheet.so"
  INTERFACE_LINK_LIBRARIES Sabir::sabir)

add_executable(Sabir::program IMPORTED GLOBAL)
set_target_properties(Sabir::program PROPERTIES IMPORTED_LOCATION "${Sabir_PREFIX}/bin/sabir")

include("${CMAKE_CURRENT_LIST_DIR}/SabirPlugin.cmake")
