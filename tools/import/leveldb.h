/* The entries of a LevelDB database, read through LevelDB itself without changing any file. */
#ifndef WINNOW_TOOLS_IMPORT_LEVELDB_H
#define WINNOW_TOOLS_IMPORT_LEVELDB_H

#include <stdbool.h>
#include <winnow/winnow.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leveldb_source leveldb_source;

/* Until it is closed, no program can open the database. A failure comes from leveldb_source_next.
 */
leveldb_source *leveldb_source_open(const char *dir);
void leveldb_source_close(leveldb_source *source);

/* False at the end, and on failure. The slices are valid until the next call. Damage may show only
 * at the end, so nothing read can be trusted before then. */
bool leveldb_source_next(leveldb_source *source, winnow_slice *key, winnow_slice *value);

/* NULL if there is none. The note is about writes that LevelDB itself would not recover. */
const char *leveldb_source_error(const leveldb_source *source);
const char *leveldb_source_note(const leveldb_source *source);

#ifdef __cplusplus
}
#endif

#endif
