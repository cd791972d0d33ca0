/* Results as one HTML page of charts, which needs no network and no other file. */
#ifndef WINNOW_TOOLS_COMMON_HTML_HTML_H
#define WINNOW_TOOLS_COMMON_HTML_HTML_H

#include <jansson.h>
#include <stdbool.h>

/* Whether a page could be written at `path`; if not, errno says why. It changes nothing.
   Ask before a long run, so that a mistyped path does not cost the run. */
bool html_can_write(const char *path);

/* Writes the page for `results`: one result as --json prints it, or an array of them. The page
   draws whichever charts the results have figures for. On failure errno says why, and a file at
   `path` is as it was. */
bool html_write(const char *path, const json_t *results);

#endif
