# `cpack` in the build directory makes one Debian package of all that is installed.

if(NOT winnow_top_level)
    return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The winnow project" CACHE STRING "Maintainer of the Debian package")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
string(CONCAT CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Holds libwinnow and libwinnow_filter with their headers, the winnow command,\n"
    "and winnow-bench, which counts the disk reads that the filters avoid.")
# Depends is read from the binaries. Only static linking needs more.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "liblz4-dev, libxxhash-dev, liburing-dev")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
