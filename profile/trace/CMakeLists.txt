find_package(nlohmann_json REQUIRED)

trinity_library(trace SOURCES session_trace.cc trace_file.cc USES trinity_profile)
target_link_libraries(trinity_trace PRIVATE nlohmann_json::nlohmann_json)
