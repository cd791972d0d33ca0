/* Filter memory is one budget. These pure functions divide it: a table's share is the bits per key
 * that its filter should have. docs/architecture.md works through an example. */
#ifndef WINNOW_BUDGET_SHARES_H
#define WINNOW_BUDGET_SHARES_H

#include "version/version.h"

uint64_t wn_budget_bytes(const wn_filter_policy *policy, uint64_t keys);

/* For range filters. Under a cap, they get what point filters leave. */
uint64_t wn_range_budget_bytes(const wn_filter_policy *policy, uint64_t keys);

/* The fraction of lookups that fall within one of a run's tables, and so probe one of its filters,
 * if lookups are spread like the stored keys. */
double wn_run_reach(const wn_version *version, const wn_run *run);

/* The recipe at each table's shares, newest run first. free() the array. */
WN_MUST_USE winnow_status wn_budget_shares(const wn_filter_policy *policy,
                                           const wn_version *version, wn_filter_recipe **shares);

/* The recipe for the filters of the tables that will replace `inputs`, sized for the version as it
 * will be once they are in it. A flush replaces nothing, and gives only its keys and their range.
 * Under a cap, the point filters get their share even if there is no room: wn_version_cap_filters
 * then takes it from older tables. */
WN_MUST_USE winnow_status wn_budget_recipe_for(const wn_filter_policy *policy,
                                               const wn_version *version,
                                               const wn_selection *inputs,
                                               wn_filter_recipe *recipe);

#endif
