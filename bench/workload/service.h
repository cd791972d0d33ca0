/* What a service asks of an engine: conditional commits and expiry. They are run as patterns are,
 * but the threads of a transfer share their keys. Only winnow and RocksDB take part. */
#ifndef WINNOW_BENCH_WORKLOAD_SERVICE_H
#define WINNOW_BENCH_WORKLOAD_SERVICE_H

#include "workload/patterns.h"

pattern service_transfers, service_synced_transfers, service_deduplication, service_expiry;

#endif
