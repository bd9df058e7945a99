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
