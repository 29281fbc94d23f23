# Plug-ins for Samsung's ONE. The programs are links to `triv2`, which goes by the name that it is
# started under.

# trinity_link_to_triv2(NAME FOLDER) puts such a link into a folder under the prefix, in the build
# tree and in an installation.
function(trinity_link_to_triv2 name folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full)
  file(RELATIVE_PATH target ${full} ${CMAKE_INSTALL_FULL_BINDIR}/triv2)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
endfunction()

# onecc looks for back ends and targets in its own tree, which is /usr/share/one.
set(one_tree ${CMAKE_INSTALL_DATADIR}/one)
foreach(driver trinity-compile trinity-infer trinity-profile)
  trinity_link_to_triv2(${driver} ${CMAKE_INSTALL_BINDIR})
  trinity_link_to_triv2(${driver} ${one_tree}/backends/trinity/bin)
endforeach()
configure_file(trinity.ini ${PROJECT_BINARY_DIR}/${one_tree}/target/trinity.ini COPYONLY)
install(FILES trinity.ini DESTINATION ${one_tree}/target)

add_library(tvn-gen MODULE tvn_gen.c)
add_dependencies(tvn-gen triv2)
install(TARGETS tvn-gen DESTINATION ${CMAKE_INSTALL_LIBDIR})
# The library finds its program below its own folder, however deep that lies.
trinity_link_to_triv2(trinity-codegen ${CMAKE_INSTALL_LIBDIR}/trinity-cuse)
if(NOT CMAKE_INSTALL_LIBDIR STREQUAL lib)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/trinity-cuse)
  file(CREATE_LINK ../../bin/triv2 ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/trinity-cuse/trinity-codegen
       SYMBOLIC)
endif()
