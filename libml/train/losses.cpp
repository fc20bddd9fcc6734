#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/losses.hpp>

namespace orrery {
namespace {

Tensor matched(std::string_view loss, const Tensor& predictions, const Tensor& targets) {
  if (predictions.shape() != targets.shape()) {
    throw Error(fmt::format("{}: the predictions are {} and the targets {}; reshape one to match", loss,
                            to_string(predictions.shape()), to_string(targets.shape())));
  }
  return is_floating(predictions.dtype()) ? astype(targets, predictions.dtype()) : targets;
}

}  // namespace

Tensor l1_loss(const Tensor& predictions, const Tensor& targets) {
  return mean(abs(predictions - matched("l1_loss", predictions, targets)));
}

Tensor l2_loss(const Tensor& predictions, const Tensor& targets) {
  return mean(square(predictions - matched("l2_loss", predictions, targets)));
}

// -log sigmoid(z) is softplus(-z), which neither overflows nor rounds to zero.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets) {
  const Tensor p = matched("binary_cross_entropy_with_logits", logits, targets);
  return mean(p * softplus(-logits) + (1 - p) * softplus(logits));
}

Tensor cross_entropy_with_logits(const Tensor& logits, const Tensor& targets) {
  const Tensor log_p = log_softmax(logits);
  if (is_floating(targets.dtype())) {
    const Tensor p = matched("cross_entropy_with_logits", logits, targets);
    // A class ruled out by a logit of -infinity costs nothing while its target is 0.
    return -mean(vecdot(p, where(p == 0 && isinf(log_p), 0, log_p)));
  }
  if (targets.shape() != logits.shape().without(logits.rank() - 1)) {
    throw Error(
        fmt::format("cross_entropy_with_logits: the logits are {} and the labels {}; give one label a row",
                    to_string(logits.shape()), to_string(targets.shape())));
  }
  // A negative label would count from the end, so it is moved out of range, where it is refused.
  const Tensor labels = expand_dims(astype(targets, int64), -1);
  return -mean(gather(log_p, where(labels < 0, labels - logits.size(-1), labels), -1));
}

}  // namespace orrery
