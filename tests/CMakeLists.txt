pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/support.c unit/memory_reader.c)
target_link_libraries(test_support PUBLIC agent)

# Further arguments go to add_test().
function(add_unit_test source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support PkgConfig::CMOCKA)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_custom_target(unit_tests)
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  add_unit_test(${source})
endforeach()
add_unit_test(e2e/skips_and_fails.c CONFIGURATIONS harness) # only test_harness.py runs it
target_link_options(counters_test PRIVATE LINKER:--wrap=read,--wrap=close)

add_library(many_cpus MODULE e2e/many_cpus.c)
target_compile_options(many_cpus PRIVATE -fno-sanitize=all)
target_link_options(many_cpus PRIVATE -fno-sanitize=all)
target_link_libraries(many_cpus PRIVATE ${CMAKE_DL_LIBS})

add_executable(workload e2e/workload.c)
target_compile_options(workload PRIVATE -O1 -fno-sanitize=all)
target_link_options(workload PRIVATE -fno-sanitize=all)

# The tests build the others themselves, in several ways. These targets let lint see them.
file(GLOB programs CONFIGURE_DEPENDS e2e/programs/*.c)
add_library(programs OBJECT EXCLUDE_FROM_ALL ${programs})
add_executable(sharer e2e/programs/sharer.c)
target_compile_options(sharer PRIVATE -O1 -g -fno-pie -fno-sanitize=all)
target_link_options(sharer PRIVATE -no-pie -fno-sanitize=all)
set_target_properties(sharer PROPERTIES POSITION_INDEPENDENT_CODE OFF)

if(NOT CMAKE_CROSSCOMPILING AND NOT IBS_SANITIZE MATCHES fuzzer)
  file(STRINGS faults/calls.h calls REGEX "^FAULTY")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults/calls.h)
  list(TRANSFORM calls REPLACE "FAULTY\\(([^,]+).*" "LINKER:--wrap=\\1")
  add_executable(faulty_agent faults/faulty.c ../agent/main.c)
  target_link_libraries(faulty_agent PRIVATE agent)
  target_link_options(faulty_agent PRIVATE ${calls})
endif()

add_executable(large_host bench/large_host.c)
target_link_libraries(large_host PRIVATE test_support)

# Without libFuzzer these are only compiled, so that lint sees them.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*_fuzz.c)
add_library(fuzz_support STATIC fuzz/recording.c)
target_link_libraries(fuzz_support PUBLIC test_support)
foreach(source ${fuzz_targets})
  get_filename_component(name ${source} NAME_WE)
  if(IBS_SANITIZE MATCHES fuzzer)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE fuzz_support)
endforeach()
