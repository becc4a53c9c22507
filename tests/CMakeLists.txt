pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/support.c)
target_link_libraries(test_support PUBLIC agent)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
endforeach()

add_library(many_cpus MODULE e2e/many_cpus.c)
target_compile_options(many_cpus PRIVATE -fno-sanitize=all)
target_link_options(many_cpus PRIVATE -fno-sanitize=all)
target_link_libraries(many_cpus PRIVATE ${CMAKE_DL_LIBS})

add_executable(hot_path bench/hot_path.c)
target_link_libraries(hot_path PRIVATE test_support)
