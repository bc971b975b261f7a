# voxport_embed(TARGET FUNCTION FILE): defines `std::string_view voxport::FUNCTION()`, the content of FILE. The
# assembler includes the file as it is, which costs no compile time whatever its size.
function(voxport_embed target function file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp)
  if(APPLE)
    set(section "__TEXT,__const")
  else()
    set(section ".rodata")
  endif()
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [=[
#include <string_view>

asm(R"(
  .pushsection @section@
  .balign 64
voxport_@function@_begin:
  .incbin "@file@"
voxport_@function@_end:
  .popsection
)");

namespace voxport {

[[gnu::visibility("hidden")]] extern const char @function@_begin[] asm("voxport_@function@_begin");
[[gnu::visibility("hidden")]] extern const char @function@_end[] asm("voxport_@function@_end");

std::string_view @function@() { return {@function@_begin, @function@_end}; }

}  // namespace voxport
]=])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
