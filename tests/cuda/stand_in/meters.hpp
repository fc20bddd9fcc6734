#pragma once

#include <cstddef>

// What a test can see and set of the stand-in for a GPU. It finds them as `stand_in_meters` with dlsym.
struct StandInMeters {
  // Kernels and products that were queued one by one.
  long launches = 0;
  long products = 0;
  long tf32_products = 0;
  long captures = 0;
  long replays = 0;
  long waits = 0;
  long allocations = 0;
  std::size_t bytes_uploaded = 0;
  std::size_t bytes_in_use = 0;
  std::size_t capacity = std::size_t{16} << 30;
};

extern "C" StandInMeters stand_in_meters;
