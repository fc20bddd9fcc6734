// Ends a program with a message, before any other of its code runs, if the processor lacks the vector
// instructions that Orrery was built for. Nothing calls this, so the linker is told to keep it.

#include <cstdio>
#include <cstdlib>

#if defined(__AVX512VL__)
#define ORRERY_LEVEL "x86-64-v4"
#elif defined(__AVX2__)
#define ORRERY_LEVEL "x86-64-v3"
#elif defined(__SSE4_2__)
#define ORRERY_LEVEL "x86-64-v2"
#endif

#ifdef ORRERY_LEVEL
extern "C" [[gnu::constructor(101), gnu::target("arch=x86-64")]] void orrery_check_processor() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports(ORRERY_LEVEL)) return;
  std::fputs(
      "orrery: this build needs a processor of level " ORRERY_LEVEL
      ", and this one is older. Build Orrery on this machine, or with a lower level, as in -Disa=x86-64\n",
      stderr);
  std::_Exit(1);
}
#endif
