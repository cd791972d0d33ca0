/* One kind of file in a database, which the build names by FILE_SUFFIX. */
#include "fuzz/database.h"

void fuzz_prepare(void) {
    fuzz_database_prepare(FILE_SUFFIX);
}

void fuzz_one(winnow_slice bytes) {
    fuzz_database(bytes);
}
