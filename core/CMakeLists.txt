include_directories(. include)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# libsabir_nn: tensors and layers, with the kernels compiled once for each instruction set.
file(GLOB nn_sources CONFIGURE_DEPENDS tensor/*.c tensor/ops/*.c nn/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS */kernels/*.c)
add_library(sabir_nn SHARED ${nn_sources})
target_include_directories(sabir_nn PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sabir_nn PRIVATE m Threads::Threads PkgConfig::GLIB)
target_link_options(sabir_nn PRIVATE LINKER:-Bsymbolic-functions)

function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${isa} PRIVATE SB_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(sabir_nn PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()

# libsabir: recipes and the runtime.
file(GLOB core_sources CONFIGURE_DEPENDS recipe/*.c runtime/*.c data/*.c verify/*.c)
add_library(sabir_core SHARED ${core_sources})
add_library(Sabir::sabir ALIAS sabir_core)
set_target_properties(sabir_core PROPERTIES OUTPUT_NAME sabir)
target_compile_definitions(sabir_core PRIVATE SB_VERSION="${PROJECT_VERSION}")
target_link_libraries(sabir_core PUBLIC sabir_nn
  PRIVATE m ${CMAKE_DL_LIBS} PkgConfig::GLIB PkgConfig::JANSSON PkgConfig::PNG PkgConfig::XXHASH PkgConfig::YAML)
target_link_options(sabir_core PRIVATE LINKER:-Bsymbolic-functions)

add_subdirectory(report)
add_subdirectory(sheet)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c sweep/*.c)
add_executable(sabir ${cli_sources})
set_target_properties(sabir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(sabir PRIVATE SB_VERSION="${PROJECT_VERSION}")
target_link_libraries(sabir PRIVATE sabir_core sabir_report PkgConfig::GLIB PkgConfig::JANSSON)
