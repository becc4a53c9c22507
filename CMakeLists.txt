cmake_minimum_required(VERSION 3.18)
project(ibs_exporter VERSION 0.1.0 LANGUAGES C)

option(IBS_TESTS "Build the tests, benchmarks and tools" OFF)
option(IBS_WERROR "Treat warnings in the product's source as errors" OFF)
option(IBS_ISAL "Compress with ISA-L where it is installed, and not with zlib" ON)
set(IBS_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-std=gnu17) # CMake knows C17 only from 3.21
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf libdw liblzma libzstd)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(AGENT REQUIRED IMPORTED_TARGET gnutls jansson libcap libmicrohttpd libnghttp2
  libseccomp libxcrypt)
if(IBS_ISAL)
  pkg_check_modules(ISAL IMPORTED_TARGET libisal)
endif()
if(IBS_ISAL AND ISAL_FOUND)
  add_compile_definitions(IBS_HAS_ISAL)
  set(gzip PkgConfig::ISAL)
else()
  pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
  set(gzip PkgConfig::ZLIB)
endif()
pkg_check_modules(LOADED REQUIRED libcurl ncursesw) # only headers: loaded on first use
find_path(PFM_INCLUDE perfmon/pfmlib_perf_event.h REQUIRED) # the same
find_library(IBERTY iberty REQUIRED)
find_path(IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED) # RHEL has no such folder
find_program(PROTOC protoc REQUIRED)

add_compile_definitions(_GNU_SOURCE IBS_VERSION="${PROJECT_VERSION}")
add_compile_options(-fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(LINKER:-z,relro,-z,now LINKER:--as-needed)
if(IBS_SANITIZE)
  add_compile_options(-g -fsanitize=${IBS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${IBS_SANITIZE})
else()
  add_compile_options($<$<CONFIG:Release>:-U_FORTIFY_SOURCE> $<$<CONFIG:Release>:-D_FORTIFY_SOURCE=2>)
endif()
include_directories(${PROJECT_SOURCE_DIR})

set(WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Wvla -Wfloat-equal
  -Wformat-security -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough
  $<$<C_COMPILER_ID:Clang>:-Wno-enum-enum-conversion> # a cell's index is a sum of two enums
  $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation> $<$<BOOL:${IBS_WERROR}>:-Werror>)

# A library of all the C in one top folder. Each may use only those defined before it.
function(add_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE ${WARNINGS})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_subdirectory(proto)
add_subdirectory(agent/serve/page)
add_folder(collectors PkgConfig::ELF ${IBERTY} ${CMAKE_DL_LIBS})
add_folder(config collectors PkgConfig::YAML m)
add_folder(agent config proto page PkgConfig::AGENT ${gzip} Threads::Threads)
target_include_directories(collectors SYSTEM PUBLIC ${LOADED_INCLUDE_DIRS})
target_include_directories(collectors SYSTEM PRIVATE ${IBERTY_INCLUDE})

add_executable(ibs_exporter agent/main.c)
target_compile_options(ibs_exporter PRIVATE ${WARNINGS})
target_link_libraries(ibs_exporter PRIVATE agent)

add_subdirectory(deploy)

if(IBS_TESTS)
  enable_testing()
  add_subdirectory(tests)
  foreach(tool reference stretch)
    add_executable(${tool} tools/${tool}.c)
    target_compile_options(${tool} PRIVATE ${WARNINGS})
    target_link_libraries(${tool} PRIVATE agent)
  endforeach()
endif()
