# libsabir_sheet: delimited text, for the plugins that read it.
file(GLOB sheet_sources CONFIGURE_DEPENDS *.c)
add_library(sabir_sheet SHARED ${sheet_sources})
add_library(Sabir::sheet ALIAS sabir_sheet)
target_link_libraries(sabir_sheet PUBLIC sabir_core PRIVATE PkgConfig::GLIB)
set_target_properties(sabir_sheet PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS sabir_sheet LIBRARY DESTINATION lib)
