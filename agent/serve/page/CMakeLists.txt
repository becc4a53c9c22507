# The page's files, as arrays named such as page_draw_js.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.html *.css *.js)
foreach(file ${files})
  string(MAKE_C_IDENTIFIER page_${file} name)
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file} -DOUTPUT=${name}.c
      -DNAME=${name} -P ${PROJECT_SOURCE_DIR}/proto/embed.cmake
    DEPENDS ${file} ${PROJECT_SOURCE_DIR}/proto/embed.cmake)
  list(APPEND sources ${name}.c)
endforeach()
add_library(page STATIC ${sources})
