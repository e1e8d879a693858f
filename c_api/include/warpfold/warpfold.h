/* Warpfold: GPU algorithms over the caller's own types and operators, compiled at run time.
 * These headers are the reference. Start with core.h, whose rules hold for every call. */
#ifndef WARPFOLD_WARPFOLD_H
#define WARPFOLD_WARPFOLD_H

#include <warpfold/cache.h>
#include <warpfold/core.h>
#include <warpfold/group_by.h>
#include <warpfold/histogram.h>
#include <warpfold/iterators.h>
#include <warpfold/operators.h>
#include <warpfold/plan.h>
#include <warpfold/rank.h>
#include <warpfold/reduce.h>
#include <warpfold/reduce_map.h>
#include <warpfold/rolling.h>
#include <warpfold/runs.h>
#include <warpfold/scan.h>
#include <warpfold/search.h>
#include <warpfold/select.h>
#include <warpfold/sort.h>
#include <warpfold/transform.h>
#include <warpfold/types.h>
#include <warpfold/views.h>

#endif
