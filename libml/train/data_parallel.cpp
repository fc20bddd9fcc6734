#include "train/data_parallel.hpp"

#include <algorithm>

#include <orrery/core/ops.hpp>
#include <orrery/core/real_tensors.hpp>
#include <orrery/core/span.hpp>

namespace orrery {
namespace {

template <class Real>
Tensor summed(const Tensor& own) {
  const BlankTensor total = blank_tensor(own.shape(), own.dtype());
  ranks::sum(as_span<Real>(own), total.elements<Real>());
  return total.tensor;
}

}  // namespace

BatchPart BatchPart::of(Index batch_rows, int rank, int ranks) {
  const Index busy = std::clamp<Index>(batch_rows / 2, 1, ranks);
  const Index place = rank < busy ? rank : 0;
  const Index first = place * batch_rows / busy;
  const Index rows = (place + 1) * batch_rows / busy - first;
  return {first, rows, rank < busy ? static_cast<double>(rows) / static_cast<double>(batch_rows) : 0};
}

PackedFindings PackedFindings::pack(const Findings& findings, double weight) {
  Tensors parts = findings.gradients;
  for (const auto& [index, value] : findings.assigned)
    if (is_real(value)) parts[index] = value * weight;
  parts = real_tensors(std::move(parts));
  // A loss in float64 must not double the bytes of a model in float32.
  const bool is_wide = std::ranges::any_of(parts, [](const Tensor& x) { return x.dtype() == float64; });
  parts.push_back(findings.loss);
  for (Tensor& part : parts) part = astype(part, is_wide ? float64 : float32);
  return {ravel(parts), findings.assigned};
}

Findings PackedFindings::unpack(const Tensors& weights) const {
  Tensors reals = real_tensors(weights);
  reals.push_back(zeros({}));
  const Tensors parts = unravel(reals, numbers);

  Findings findings{.loss = parts.back(), .assigned = assigned};
  const auto blank = [](const Tensor& weight) { return is_real(weight) ? weight : zeros_like(weight); };
  findings.gradients = with_real_tensors(map_tensors(weights, blank), parts);
  for (auto& [index, value] : findings.assigned)
    if (is_real(value)) value = std::exchange(findings.gradients[index], zeros_like(value));
  return findings;
}

void PackedFindings::sum_over_ranks() {
  const Tensor own = contiguous(to(numbers, Device::cpu));
  numbers = to(own.dtype() == float32 ? summed<float>(own) : summed<double>(own), numbers.device());
}

double sum_over_ranks(double value) {
  double total = 0;
  ranks::sum(std::span<const double>(&value, 1), std::span(&total, 1));
  return total;
}

}  // namespace orrery
