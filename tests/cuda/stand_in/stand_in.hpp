#pragma once

// A library named libcuda.so.1 that takes the place of a GPU, so that the real back end runs without one.
//
// It is as strict as NVIDIA's documentation and as awkward as that allows: the host cannot read device
// memory, fresh memory is NaN, queued work is put off until something waits for it, a graph's nodes run in a
// different order each time, and a broken rule ends the program. Kernels go through the real NVRTC, for sm_80
// and sm_90, and must not spill. They then run on the host under AddressSanitizer, thread by thread.

#include <cstdint>
#include <functional>
#include <string>

#include <cuda.h>

#include "cuda/stand_in/meters.hpp"

namespace orrery::stand_in {

// Ends the program unless `holds`.
void require(bool holds, const char* rule);
void require_context();

// With STAND_IN_DRY_RUN set, kernels and products are compiled and checked but not run, which is quick enough
// for work of any size. Results are then meaningless, but for a lone bool, which is true.
bool is_dry_run();

// Where the host keeps these bytes of device memory, which must lie within one allocation.
void* host_view(std::uint64_t address, std::size_t bytes);

// Queues the work, or adds it to the graph that the stream is capturing.
void enqueue(CUstream stream, std::function<void()> work);
bool is_capturing(CUstream stream);

}  // namespace orrery::stand_in
