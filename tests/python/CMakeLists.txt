if(NOT TARGET triv2-python)
  return()
endif()

# `python` uses devices in its own process, and `python.launcher` those of `triv2 run`.
set(pytest ${CMAKE_CURRENT_SOURCE_DIR}/run-pytest ${PROJECT_BINARY_DIR})
add_test(NAME python COMMAND ${pytest} -m "not slow")
add_test(NAME python.launcher COMMAND triv2 run -- ${pytest} -m any_device)
set_tests_properties(python python.launcher PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
