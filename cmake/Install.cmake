# An installation has one fixed layout, and its parts find each other by relative paths, so it can be moved.
# The build tree has the same layout, by links to the sources, so a plugin project can use either.
include(CMakePackageConfigHelpers)

function(link_in_build_tree link target)
  get_filename_component(folder ${PROJECT_BINARY_DIR}/${link} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
endfunction()

function(ship_folder source destination)
  link_in_build_tree(${destination} ${PROJECT_SOURCE_DIR}/${source})
  install(DIRECTORY ${source}/ DESTINATION ${destination})
endfunction()

ship_folder(core/include/sabir include/sabir)
ship_folder(recipes share/sabir/recipes)
ship_folder(templates share/sabir/templates)
install(DIRECTORY docs DESTINATION share/doc/sabir)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/sabir OPTIONAL)

link_in_build_tree(bin/sabir ../sabir)
set_target_properties(sabir PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(sabir_core PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS sabir sabir_core sabir_nn RUNTIME DESTINATION bin LIBRARY DESTINATION lib)

foreach(file SabirConfig SabirPlugin SabirRunTest)
  configure_file(cmake/${file}.cmake lib/cmake/Sabir/${file}.cmake COPYONLY)
endforeach()
write_basic_package_version_file(lib/cmake/Sabir/SabirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/sabir.pc.in lib/pkgconfig/sabir.pc @ONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME sabir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "") # that is `git archive`
include(CPack)
