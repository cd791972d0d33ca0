# A user's project. It fetches winnow from WINNOW_URL if that is set, or finds it installed.
cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)

if(WINNOW_URL)
    include(FetchContent)
    FetchContent_Declare(winnow GIT_REPOSITORY ${WINNOW_URL} GIT_TAG main)
    FetchContent_MakeAvailable(winnow)
else()
    find_package(winnow 0.1 REQUIRED)
endif()

configure_file(consumer.c consumer.cpp COPYONLY)
add_executable(consumer_c consumer.c)
add_executable(consumer_cxx ${CMAKE_CURRENT_BINARY_DIR}/consumer.cpp)
foreach(program consumer_c consumer_cxx)
    target_link_libraries(${program} PRIVATE winnow::winnow${SUFFIX} winnow::filter${SUFFIX})
endforeach()
