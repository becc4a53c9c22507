file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. ${schemas}
  DEPENDS ${schemas})

add_library(proto STATIC ${sources} ${headers})
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(proto PUBLIC PkgConfig::PROTOBUF_C)
