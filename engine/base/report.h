/* Building a winnow_report. The builder keeps its first error; wn_report_finish returns it.
 * Kinds and names must be string constants. Text and bytes are copied. */
#ifndef WINNOW_BASE_REPORT_H
#define WINNOW_BASE_REPORT_H

#include "base/coding.h"

/* May return NULL, which the other calls accept as a builder that ran out of memory. */
winnow_report *wn_report_new(void);

void wn_report_row(winnow_report *report, const char *kind);

/* These add to the latest row. A real that is not finite is undefined, and is left out. */
void wn_report_integer(winnow_report *report, const char *name, uint64_t value);
void wn_report_real(winnow_report *report, const char *name, double value);
void wn_report_ratio(winnow_report *report, const char *name, double part, uint64_t whole);
void wn_report_text(winnow_report *report, const char *name, const char *text);
void wn_report_bytes(winnow_report *report, const char *name, winnow_slice bytes);

/* A row's values as bytes, each under its name, so that another release can read them. */
void wn_report_encode_row(const winnow_report *report, size_t row, wn_encoder *encoder);

/* Adds such values to the latest row. With a NULL report it only checks and skips them. */
void wn_report_decode_row(winnow_report *report, wn_decoder *decoder);

/* Makes the latest row the first, for totals that are known only at the end. */
void wn_report_move_to_front(winnow_report *report);

/* Gives the report to *out, or frees it and fails. With a NULL `out` it only frees it. */
WN_MUST_USE winnow_status wn_report_finish(winnow_report *report, winnow_report **out);

#endif
