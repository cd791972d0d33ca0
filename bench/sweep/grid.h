/* The points of a sweep: every combination of the values given with --vary. */
#ifndef WINNOW_BENCH_SWEEP_GRID_H
#define WINNOW_BENCH_SWEEP_GRID_H

#include "common/invocation.h"

enum {
    MAX_AXES = 8,
    MAX_POINTS = 1000
};

typedef struct {
    char *name;           /* owns the text that `values` point into */
    const flag *declared; /* NULL for an engine option */
    const char *values[MAX_LIST];
    size_t count;
} axis;

typedef struct {
    const invocation *call;
    axis axes[MAX_AXES];
    size_t axis_count, point_count;
} grid;

/* The command line that readamp would have been given at one point. */
typedef struct {
    invocation call;
    const char *values[MAX_AXES];
    char *pairs[MAX_AXES]; /* NAME=VALUE */
} point;

/* Reads every --vary, and dies on a bad name or list. */
void grid_init(grid *points, const invocation *call);
void grid_deinit(grid *points);

/* The last axis changes fastest. Dies on a value that an engine option does not take. */
void point_init(point *at, const grid *points, size_t number);
void point_deinit(point *at);

#endif
