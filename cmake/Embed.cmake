# warpfold_embed(<symbol> <source-variable> [BASE <folder> FILES <file>...]...)
#
# Writes an assembly source that holds the files, named by their path below BASE, in the form that
# src/jit/bundle.h reads. This file is also the script that does so at build time.

if(CMAKE_SCRIPT_MODE_FILE)
  include("${LIST}")
  set(body "")
  set(sums "")
  foreach(name path IN ZIP_LISTS names paths)
    file(SHA256 "${path}" sum)
    string(APPEND sums "${name} ${sum}\n")
    string(APPEND body ".asciz \"${name}\"\n.incbin \"${path}\"\n.byte 0\n")
  endforeach()
  string(SHA256 digest "${sums}")
  file(WRITE "${OUTPUT}"
    ".section .rodata.${SYMBOL},\"a\"\n.globl ${SYMBOL}\n.hidden ${SYMBOL}\n${SYMBOL}:\n"
    ".asciz \"${digest}\"\n${body}.byte 0\n.section .note.GNU-stack,\"\",%progbits\n")
  return()
endif()

function(warpfold_embed symbol source_variable)
  set(names "")
  set(paths "")
  foreach(argument IN LISTS ARGN)
    if(argument STREQUAL "BASE" OR argument STREQUAL "FILES")
      set(expecting "${argument}")
    elseif(expecting STREQUAL "BASE")
      set(base "${argument}")
    else()
      list(APPEND names "${argument}")
      list(APPEND paths "${base}/${argument}")
    endif()
  endforeach()

  set(stem "${PROJECT_BINARY_DIR}/embedded/${source_variable}")
  file(GENERATE OUTPUT "${stem}.cmake" CONTENT "set(names [[${names}]])\nset(paths [[${paths}]])\n")
  add_custom_command(
    OUTPUT "${stem}.s"
    COMMAND "${CMAKE_COMMAND}" "-DLIST=${stem}.cmake" "-DSYMBOL=${symbol}" "-DOUTPUT=${stem}.s"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS "${stem}.cmake" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" ${paths}
    COMMENT "Embedding ${symbol}"
    VERBATIM)
  set(${source_variable} "${stem}.s" PARENT_SCOPE)
endfunction()
