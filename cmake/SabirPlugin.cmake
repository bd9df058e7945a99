# sabir_add_plugin(KIND/NAME SOURCE... [LIBRARIES LIBRARY...] [DESTINATION FOLDER])
#
# Builds FOLDER/KIND/NAME.so, as the target KIND_NAME. FOLDER defaults to the top of the build tree.
function(sabir_add_plugin plugin)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DESTINATION LIBRARIES)
  if(NOT arg_DESTINATION)
    set(arg_DESTINATION ${CMAKE_BINARY_DIR})
  endif()
  get_filename_component(kind ${plugin} DIRECTORY)
  get_filename_component(name ${plugin} NAME)
  add_library(${kind}_${name} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${kind}_${name} PRIVATE Sabir::sabir m ${arg_LIBRARIES})
  target_link_options(${kind}_${name} PRIVATE LINKER:-z,defs)
  set_target_properties(${kind}_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${arg_DESTINATION}/${kind})
endfunction()

# sabir_add_test(NAME RECIPE [KEY=VALUE...] METRIC METRIC [AT_LEAST NUMBER] [AT_MOST NUMBER])
#
# A test that runs the recipe, in the folder runs/NAME of the build tree, and judges one of its final metrics.
function(sabir_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "METRIC;AT_LEAST;AT_MOST" "")
  if(NOT name MATCHES "^[A-Za-z0-9_-]+$" OR NOT arg_METRIC OR "${arg_AT_LEAST}${arg_AT_MOST}" STREQUAL "")
    message(FATAL_ERROR "sabir_add_test needs a one-word name, a METRIC, and AT_LEAST or AT_MOST")
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND ${CMAKE_COMMAND}
    "-DPROGRAM=$<TARGET_FILE:Sabir::program>" "-DARGUMENTS=${arg_UNPARSED_ARGUMENTS}"
    "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/runs/${name}" "-DMETRIC=${arg_METRIC}"
    "-DAT_LEAST=${arg_AT_LEAST}" "-DAT_MOST=${arg_AT_MOST}" -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/SabirRunTest.cmake)
endfunction()
