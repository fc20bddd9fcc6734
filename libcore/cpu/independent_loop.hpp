#pragma once

// Before a loop: no iteration reads what another writes, so it can be vectorised with no test for overlap.
#ifdef __clang__
#define ORRERY_INDEPENDENT_LOOP _Pragma("clang loop vectorize(assume_safety)")
#else
#define ORRERY_INDEPENDENT_LOOP _Pragma("GCC ivdep")
#endif
