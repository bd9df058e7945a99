# Each NAME.c beside a folder NAME is a target. Any build replays the folder's inputs as the test fuzz_NAME;
# with SABIR_FUZZ there is also the fuzzer fuzz_NAME, which scripts/fuzz runs.
link_libraries(sabir_report)
add_library(fuzz_support STATIC support.c)
add_library(fuzz_replay OBJECT replay.c)

if(SABIR_FUZZ)
  get_directory_property(plugins DIRECTORY ${PROJECT_SOURCE_DIR}/plugins BUILDSYSTEM_TARGETS)
  add_custom_target(fuzzers)
  add_dependencies(fuzzers ${plugins} envs_corpus envs_table)
endif()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */words.dict)
list(TRANSFORM folders REPLACE /.* "")
foreach(name ${folders})
  add_executable(test_fuzz_${name} ${name}.c)
  target_link_libraries(test_fuzz_${name} PRIVATE fuzz_replay fuzz_support)
  add_test(NAME fuzz_${name} COMMAND test_fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  if(SABIR_FUZZ)
    add_executable(fuzz_${name} ${name}.c fuzzer.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endforeach()

# So that it is compiled and linted in any build.
add_library(fuzz_entry OBJECT fuzzer.c)
