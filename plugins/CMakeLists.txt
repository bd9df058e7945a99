# Each KIND/NAME.c is a plugin, and so is each folder KIND/NAME. A folder's own CMakeLists.txt, if it has
# one, calls add_shipped_plugin with the libraries that it links.
function(add_shipped_plugin plugin)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugins/${plugin}.c
                                      ${PROJECT_SOURCE_DIR}/plugins/${plugin}/*.c)
  sabir_add_plugin(${plugin} ${sources} DESTINATION ${PROJECT_BINARY_DIR}/lib/sabir LIBRARIES ${ARGN})
  string(REPLACE / _ target ${plugin})
  get_filename_component(kind ${plugin} DIRECTORY)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS ${target} LIBRARY DESTINATION lib/sabir/${kind})
endfunction()

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*)
foreach(entry ${entries})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${entry}/CMakeLists.txt)
    add_subdirectory(${entry})
  elseif(entry MATCHES "^([a-z]+/[a-z0-9_]+)(\\.c)?$")
    add_shipped_plugin(${CMAKE_MATCH_1})
  endif()
endforeach()
