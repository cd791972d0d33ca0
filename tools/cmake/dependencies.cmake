# Finds what the libraries need, and turns off each optional part whose dependencies are absent.

find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
    message(FATAL_ERROR "winnow finds its libraries with pkg-config (Debian: pkg-config)")
endif()

pkg_check_modules(LZ4 IMPORTED_TARGET liblz4)
pkg_check_modules(XXHASH IMPORTED_TARGET libxxhash>=0.8.0)
if(NOT LZ4_FOUND OR NOT XXHASH_FOUND)
    message(FATAL_ERROR
        "winnow needs LZ4, and xxHash 0.8 or later (Debian: liblz4-dev libxxhash-dev)")
endif()

pkg_check_modules(URING IMPORTED_TARGET liburing)
if(URING_FOUND)
    set(winnow_uring PkgConfig::URING)
    set(winnow_uring_flag -luring)
else()
    message(STATUS "Leaving out io_uring: it needs liburing (Debian: liburing-dev). "
        "Direct reads will overlap on threads.")
endif()

# The options are turned off for this run only, so the part returns once its packages are there.
if(WINNOW_BUILD_TOOLS)
    pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
    pkg_check_modules(UTF8PROC IMPORTED_TARGET libutf8proc)
    find_library(CSV_LIBRARY csv)
    find_path(CSV_INCLUDE_DIR csv.h)
    if(NOT JANSSON_FOUND OR NOT UTF8PROC_FOUND OR NOT CSV_LIBRARY OR NOT CSV_INCLUDE_DIR)
        message(WARNING "Leaving out winnow and winnow-bench: they need jansson, libcsv and "
            "utf8proc (Debian: libjansson-dev libcsv-dev libutf8proc-dev). "
            "-DWINNOW_BUILD_TOOLS=OFF silences this.")
        set(WINNOW_BUILD_TOOLS OFF)
    endif()
endif()

if(WINNOW_BUILD_TESTS)
    pkg_check_modules(CHECK IMPORTED_TARGET check)
    if(NOT CHECK_FOUND)
        message(STATUS "Leaving out the tests: they need Check (Debian: check)")
        set(WINNOW_BUILD_TESTS OFF)
    endif()
endif()
