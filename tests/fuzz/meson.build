# `run` builds the fuzzer with clang. This target only gives the linter a command for its source.
static_library('fuzzed-readers', 'readers.cpp', dependencies: app_gw, build_by_default: false,
               override_options: test_options)
