file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. ${schemas}
  DEPENDS ${schemas})

# What gRPC reflection serves. None of these files imports another.
set(served ${schemas})
list(FILTER served INCLUDE REGEX "^(ibs|grpc)/")
add_custom_command(
  OUTPUT served_schemas.c
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --include_source_info
    --descriptor_set_out=served.set ${served}
  COMMAND ${CMAKE_COMMAND} -DINPUT=served.set -DOUTPUT=served_schemas.c -DNAME=served_schemas
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${served} embed.cmake)

add_library(proto STATIC ${sources} ${headers} served_schemas.c)
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(proto PUBLIC PkgConfig::PROTOBUF_C)
