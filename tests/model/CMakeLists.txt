winnow_test(model
    SOURCES test_model.c model.c settings.c writes.c reads.c handles.c
    LIBRARIES test_database winnow_internals
    LABELS seeded)
winnow_test(stress SOURCES test_stress.c LIBRARIES test_database LABELS threaded seeded)
