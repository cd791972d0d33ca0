/* A cheap copy of a LevelDB or RocksDB database. */
#ifndef WINNOW_BENCH_READAMP_PEER_COPY_H
#define WINNOW_BENCH_READAMP_PEER_COPY_H

/* Makes the directory `to`, or dies. The database may be open, if it is flushed and settled. */
void copy_peer_database(const char *from, const char *to);

#endif
