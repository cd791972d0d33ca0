if(NOT TARGET winnow_command)
    return()
endif()

winnow_test(cli_input SOURCES input_test.c LIBRARIES winnow_common LABELS seeded)
winnow_test(cli_text SOURCES text_test.c LIBRARIES winnow_common LABELS seeded)
