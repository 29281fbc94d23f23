# An interpreter cannot load a sanitized library.
if(TRINITY_SANITIZE)
  return()
endif()

find_package(nlohmann_json REQUIRED)

# Debian's folder for packages that suit every Python 3. The package finds the worker from there.
set(site lib/python3/dist-packages)
set(built_site ${PROJECT_BINARY_DIR}/${site})
set(dist_info triv2-${PROJECT_VERSION}.dist-info)

file(MAKE_DIRECTORY ${built_site})
file(CREATE_LINK ${site} ${PROJECT_BINARY_DIR}/python SYMBOLIC)

set(modules
  pytest_triv2.py triv2/__init__.py triv2/_accuracy.py triv2/_device.py triv2/_interrupt.py
  triv2/_model.py triv2/_native.py triv2/_pixels.py triv2/_residents.py triv2/_source.py
  triv2/_tensor.py triv2/py.typed)
foreach(module IN LISTS modules)
  add_custom_command(OUTPUT ${built_site}/${module} DEPENDS ${module} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${built_site}/${module})
  cmake_path(GET module PARENT_PATH folder)
  install(FILES ${module} DESTINATION ${site}/${folder})
endforeach()
list(TRANSFORM modules PREPEND ${built_site}/)
add_custom_target(triv2-python-modules DEPENDS ${modules})

# pytest finds the fixture through these.
configure_file(METADATA.in ${built_site}/${dist_info}/METADATA @ONLY)
configure_file(entry_points.txt ${built_site}/${dist_info}/entry_points.txt COPYONLY)
install(DIRECTORY ${built_site}/${dist_info} DESTINATION ${site})

add_library(triv2-python MODULE
  native/accuracy.cc native/description.cc native/device.cc native/files.cc native/model.cc
  native/objects.cc native/reply.cc native/source.cc native/stop.cc)
target_link_libraries(triv2-python PRIVATE
  nlohmann_json::nlohmann_json trinity_accuracy trinity_report trinity_toolkit)
target_link_options(triv2-python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map LINKER:-z,defs)
set_target_properties(triv2-python PROPERTIES
  OUTPUT_NAME triv2
  LIBRARY_OUTPUT_DIRECTORY ${built_site}/triv2
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
add_dependencies(triv2-python triv2-python-modules triv2-worker)
install(TARGETS triv2-python DESTINATION ${site}/triv2)
