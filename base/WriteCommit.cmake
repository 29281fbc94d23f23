# cmake -DSOURCE=FOLDER -DOUTPUT=FILE -P WriteCommit.cmake
# Runs at every build, and touches the header only if the commit has changed.

# `git archive` fills this in.
set(commit "$Format:%h$")
if(commit MATCHES "Format")
  set(commit "")
endif()
# Without this test, git would describe any repository that the source was unpacked in.
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty=-modified --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define TRINITY_COMMIT \"${commit}\"\n")
