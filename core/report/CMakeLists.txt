# sabir_report: plots, the HTML page and the closing text, made from run folders alone.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(READ style.css style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style "${style}")
file(CONFIGURE OUTPUT style.inc CONTENT "${style}\n")

file(GLOB report_sources CONFIGURE_DEPENDS *.c)
add_library(sabir_report STATIC ${report_sources})
target_include_directories(sabir_report PUBLIC ${PROJECT_SOURCE_DIR}/core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sabir_report PUBLIC sabir_core PRIVATE m PkgConfig::GLIB PkgConfig::JANSSON)
