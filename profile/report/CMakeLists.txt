find_package(nlohmann_json REQUIRED)

# trinity_page(NAME CONSTANT) makes NAME.h, in which that constant is NAME.html with its style and
# its scripts inside it.
function(trinity_page name PAGE_CONSTANT)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${name}.html ${name}.js ${here}/page.css ${here}/page_common.js)
  file(READ ${here}/page.css PAGE_CSS)
  file(READ ${here}/page_common.js COMMON_JS)
  file(READ ${name}.js PAGE_JS)
  file(READ ${name}.html PAGE)
  string(CONFIGURE "${PAGE}" PAGE @ONLY)
  configure_file(${here}/page.h.in ${name}.h @ONLY)
endfunction()

trinity_page(page kReportPage)
trinity_page(timing_page kTimingPage)

trinity_library(report
  SOURCES csv.cc fields.cc json.cc json_text.cc report.cc text.cc text_table.cc timing_json.cc
          timing_text.cc together.cc
  USES trinity_profile)
target_include_directories(trinity_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(trinity_report PRIVATE nlohmann_json::nlohmann_json)
