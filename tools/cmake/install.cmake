# What `cmake --install` puts where. No installed file names the prefix, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS winnow_shared winnow_sealed winnow_filter_shared winnow_filter_sealed)
if(TARGET winnow_leveldb)
    install(TARGETS winnow_leveldb)
endif()
install(DIRECTORY engine/include/winnow filter/include/winnow TYPE INCLUDE)

set(generated ${PROJECT_BINARY_DIR}/package)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

function(winnow_pkg_config name description private_libraries)
    configure_file(tools/cmake/library.pc.in ${generated}/${name}.pc @ONLY)
    install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
winnow_pkg_config(winnow "${PROJECT_DESCRIPTION}" "-llz4 -lxxhash ${winnow_uring_flag}")
winnow_pkg_config(winnow_filter "Bloom, cuckoo, quotient, fuse and ribbon filters" -lxxhash)

configure_file(tools/cmake/winnow-config.cmake.in ${generated}/winnow-config.cmake @ONLY)
write_basic_package_version_file(${generated}/winnow-config-version.cmake
    COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/winnow-config.cmake ${generated}/winnow-config-version.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/winnow)

if(WINNOW_BUILD_TOOLS)
    install(TARGETS winnow_command winnow_bench)
    install(FILES tools/cli/winnow.1 bench/winnow-bench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    # bash loads a completion by its command's name, and this one serves both.
    foreach(command winnow winnow-bench)
        install(FILES tools/cli/winnow.bash RENAME ${command}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    endforeach()
endif()

install(DIRECTORY docs/ TYPE DOC)
