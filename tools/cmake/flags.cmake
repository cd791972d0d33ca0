# Warnings, sanitizers and fuzzing.

# The strict warnings that every source target gets, and tests do not.
function(winnow_strict target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow
        $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
        $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed> # a sanitizer can keep a loop from being unrolled
        $<$<BOOL:${WINNOW_WERROR}>:-Werror>)
endfunction()

# libwinnow.so stays under 400 KiB, so a release spends code size only where time goes. Compiles the
# sources at an optimisation level.
function(winnow_optimise level)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
        "$<$<CONFIG:Release>:${level};-ffunction-sections;-fdata-sections>")
endfunction()

if(WINNOW_SANITIZE)
    # A finding must end the program, or it would fail no test.
    add_compile_options(-fsanitize=${WINNOW_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer -UNDEBUG)
    add_link_options(-fsanitize=${WINNOW_SANITIZE})
endif()

if(WINNOW_FUZZ)
    if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
        message(FATAL_ERROR "WINNOW_FUZZ needs -DCMAKE_C_COMPILER=clang")
    endif()
    # Decoders then accept any checksum, which a fuzzer could not forge.
    add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
    add_compile_options(-fsanitize=fuzzer-no-link)
    add_link_options(-fsanitize=fuzzer-no-link)
endif()
