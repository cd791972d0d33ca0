add_test(NAME layout COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_SOURCE_DIR})
add_test(NAME layout_catches_faults COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/faults.sh)
