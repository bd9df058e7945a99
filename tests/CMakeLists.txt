# Plugins that only the tests use.
foreach(kind envs agents algos metrics)
  sabir_add_plugin(${kind}/template ../templates/${kind}/plugin.c DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/lib)
endforeach()
sabir_add_plugin(envs/walk fixtures/walk.c DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/lib)
sabir_add_plugin(algos/scripted_ppo fixtures/scripted_ppo.c DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/lib)
sabir_add_plugin(agents/faulty fixtures/faulty.c DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/lib)
sabir_add_plugin(agents/fragile fixtures/fragile.c DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/fragile)
add_library(scarce MODULE fixtures/scarce.c)

# Each AREA/test_NAME.c is one cmocka program, named AREA_NAME. It is linked with the other .c files of its folder.
include_directories(. ${PROJECT_SOURCE_DIR}/core)
link_libraries(m PkgConfig::CMOCKA PkgConfig::GLIB PkgConfig::JANSSON)

function(add_tests area)
  file(GLOB programs CONFIGURE_DEPENDS ${area}/test_*.c)
  file(GLOB support CONFIGURE_DEPENDS ${area}/*.c)
  list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
  if(support)
    add_library(${area}_support STATIC ${support})
    target_link_libraries(${area}_support PUBLIC ${ARGN})
    set(ARGN ${area}_support)
  endif()
  foreach(program ${programs})
    string(REGEX REPLACE ".*/test_(.*)\\.c" "${area}_\\1" name ${program})
    add_executable(test_${name} ${program})
    target_link_libraries(test_${name} PRIVATE ${ARGN})
    add_test(NAME ${name} COMMAND test_${name})
  endforeach()
endfunction()

string(COMPARE NOTEQUAL "${SABIR_SANITIZE}" "" sanitized)
add_compile_definitions(SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
                        SANITIZED=${sanitized})
add_tests(tensor sabir_nn)
add_tests(report sabir_report)
add_subdirectory(fuzz)

# These programs stand in for the runtime, so the plugins that they load must find their symbols.
add_tests(plugins sabir_nn PkgConfig::PNG ${CMAKE_DL_LIBS})
target_sources(plugins_support PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime/figures.c)
target_link_options(plugins_support INTERFACE -rdynamic LINKER:--undefined=sb_show_table)

pkg_check_modules(GIO REQUIRED IMPORTED_TARGET gio-2.0)
add_tests(product PkgConfig::GIO)
add_tests(core sabir_core)
add_tests(data core_support PkgConfig::PNG)

# These two arrange worlds by hand, so they link all of the particle world but its descriptor.
file(GLOB particle_sources ${PROJECT_SOURCE_DIR}/plugins/envs/particles/*.c)
list(FILTER particle_sources EXCLUDE REGEX "/particles\\.c$")
add_library(particle_world OBJECT ${particle_sources})
target_link_libraries(particle_world PRIVATE sabir_core)
target_link_libraries(test_core_particle_world PRIVATE particle_world)
target_link_libraries(test_core_particle_episode PRIVATE particle_world)
