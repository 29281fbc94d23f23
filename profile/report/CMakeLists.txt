find_package(nlohmann_json REQUIRED)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css page.js)
file(READ page.css PAGE_CSS)
file(READ page.js PAGE_JS)
file(READ page.html PAGE)
string(CONFIGURE "${PAGE}" PAGE @ONLY)
configure_file(report_page.h.in report_page.h @ONLY)

trinity_library(report
  SOURCES csv.cc fields.cc json.cc report.cc text.cc text_table.cc
  USES trinity_profile)
target_include_directories(trinity_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(trinity_report PRIVATE nlohmann_json::nlohmann_json)
