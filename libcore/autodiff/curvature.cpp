// u'Hw is a sum over the ops on the tape: the change in an op's cotangents as its inputs move along u, with
// its own adjoint held fixed, dotted with its inputs' tangents along w. No tangent passes through the reverse
// sweep.

#include <map>

#include <fmt/core.h>

#include <orrery/core/curvature.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/core/rowwise.hpp>

#include "autodiff/level.hpp"
#include "graph/independent_rows.hpp"

namespace orrery {
namespace {

using Function = std::function<Tensor(const Tensors&)>;
using Pairs = std::vector<std::pair<Index, Index>>;

// Element e of `x` belongs to row (e / stride) % rows.
Tensor sum_by_row(const Tensor& x, Index rows, Index stride) {
  const Index repeats = x.size() / rows / stride;
  if (repeats == 1) return sum(reshape(x, {rows, stride}), 1);
  return sum(sum(reshape(x, {repeats, rows, stride}), 2), 0);
}

// Terms of one form are added up first, since that fuses with the products that make them.
class RowSum {
 public:
  void add(const Tensor& term, Index stride) {
    const auto same = std::ranges::find_if(terms_, [&](const auto& each) {
      return each.first.shape() == term.shape() && each.second == stride;
    });
    if (same == terms_.end()) {
      terms_.emplace_back(term, stride);
    } else {
      same->first += term;
    }
  }

  Tensor total(Index rows, Dtype dtype) const {
    Tensor result;
    for (const auto& [term, stride] : terms_) result = add_defined(result, sum_by_row(term, rows, stride));
    return result.defined() ? astype(result, dtype) : zeros({rows}, dtype);
  }

 private:
  std::vector<std::pair<Tensor, Index>> terms_;
};

// One call of the function, on a tape.
class Recorded {
 public:
  Recorded(const Function& function, const Tensors& inputs) {
    for (const Tensor& x : inputs) {
      const Tensor& watched = watched_.emplace_back(tape_.watch(x));
      if (is_floating(x.dtype())) level_ = watched.body().level;
    }
    const Tensor y = function(watched_);
    value_ = tape_.finish({y})[0];
    needed_.resize(level_->tape.size());
    if (y.body().level == level_) needed_[output_ = y.body().id] = true;
    mark_ancestors(*level_, needed_);
    for (std::size_t id = 0; id < needed_.size(); ++id) {
      if (needed_[id] && may_curve(level_->tape[id])) curved_.push_back(id);
    }
  }

  const Tensor& value() const { return value_; }

  // The inputs on the tape of the ops that may curve, in order.
  Tensors curved_inputs() const {
    Tensors found;
    for (const std::size_t id : curved_) {
      const TapeEntry& entry = level_->tape[id];
      for (std::size_t i = 0; i < entry.parents.size(); ++i) {
        if (entry.parents[i] >= 0) found.push_back(entry.inputs[i]);
      }
    }
    return found;
  }

  std::vector<std::string> op_names() const {
    std::vector<std::string> names;
    for (const TapeEntry& entry : level_->tape) names.emplace_back(entry.rule ? entry.rule->name() : "");
    return names;
  }

  // `strides` are the row strides of `curved_inputs`.
  RowCurvatures curvatures(const std::vector<Tensors>& directions, const Pairs& pairs,
                           std::span<const Index> strides) const {
    std::vector<Tensors> tangents;
    tangents.reserve(directions.size());
    for (const Tensors& direction : directions) tangents.push_back(tangents_along(direction));
    Tensors adjoints(needed_.size());
    const Tensor one = detail::unit_cotangent({value_}, 1)[0];
    if (output_ >= 0) adjoints[output_] = one;

    std::vector<RowSum> products(pairs.size());
    for (std::size_t id = adjoints.size(), left = curved_.size(); id-- > 0;) {
      const TapeEntry& entry = level_->tape[id];
      if (left > 0 && curved_[left - 1] == id) {
        --left;
        const std::size_t count = entry.parents.size() - std::ranges::count(entry.parents, -1);
        if (adjoints[id].defined())
          add_terms(products, id, adjoints[id], tangents, pairs, strides.last(count));
        strides = strides.first(strides.size() - count);
      }
      pull_back_entry(*level_, id, adjoints);
    }
    RowCurvatures result;
    for (const RowSum& product : products)
      result.products.push_back(product.total(value_.size(0), value_.dtype()));
    for (const Tensor& x : watched_) {
      const bool reached = is_floating(x.dtype()) && adjoints[x.body().id].defined();
      result.gradient.push_back(reached ? adjoints[x.body().id] : zeros(x.shape(), x.dtype()));
    }
    return result;
  }

 private:
  static bool may_curve(const TapeEntry& entry) {
    if (!entry.rule || !entry.rule->needs_point()) return false;
    return !entry.rule->is_bilinear() || std::ranges::count(entry.parents, -1) == 0;
  }

  // By entry.
  Tensors tangents_along(const Tensors& direction) const {
    Tensors tangents(needed_.size());
    for (std::size_t i = 0; i < watched_.size(); ++i) {
      if (is_floating(watched_[i].dtype())) tangents[watched_[i].body().id] = direction[i];
    }
    std::vector<bool> wanted(needed_.size());
    for (const std::size_t id : curved_) wanted[id] = true;
    mark_ancestors(*level_, wanted);
    push_forward_entries(*level_, wanted, tangents);
    return tangents;
  }

  // For each input of the op; undefined where there is none.
  Tensors cotangent_changes(std::size_t id, const Tensor& adjoint, const Tensors& tangents) const {
    const TapeEntry& entry = level_->tape[id];
    Perturbation perturbation;
    std::shared_ptr<Level> level;
    const auto moved = [&](const Tensor& x, std::ptrdiff_t source) {
      if (source < 0 || !tangents[source].defined()) return x;
      Tensor seeded = perturbation.seed(x, tangents[source]);
      level = seeded.body().level;
      return seeded;
    };
    Tensors inputs;
    std::vector<bool> wanted;
    for (const int parent : entry.parents) {
      inputs.push_back(moved(entry.inputs[inputs.size()], parent));
      wanted.push_back(parent >= 0);
    }
    const Tensor output = moved(entry.output, static_cast<std::ptrdiff_t>(id));
    if (!level) return Tensors(inputs.size());
    Tensors changes = checked_cotangents(*entry.rule, {inputs, output}, adjoint, wanted);
    for (Tensor& x : changes)
      x = x.defined() && x.body().level == level ? Tensor(x.body().tangent) : Tensor();
    return changes;
  }

  void add_terms(std::vector<RowSum>& products, std::size_t id, const Tensor& adjoint,
                 const std::vector<Tensors>& tangents, const Pairs& pairs,
                 std::span<const Index> strides) const {
    const std::vector<int>& parents = level_->tape[id].parents;
    std::map<Index, Tensors> changes;
    for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
      const auto [u, w] = pairs[pair];
      if (!changes.contains(u)) changes[u] = cotangent_changes(id, adjoint, tangents[u]);
      for (std::size_t i = 0, next = 0; i < parents.size(); ++i) {
        if (parents[i] < 0) continue;
        const Index stride = strides[next++];
        const Tensor& tangent = tangents[w][parents[i]];
        if (!changes[u][i].defined() || !tangent.defined() || tangent.size() == 0) continue;
        products[pair].add(changes[u][i] * tangent, stride);
      }
    }
  }

  Tape tape_;
  std::shared_ptr<Level> level_;
  Tensors watched_;
  Tensor value_;
  // Entries of the tape: the result's, or -1; whether each leads to it; those of them that may curve.
  int output_ = -1;
  std::vector<bool> needed_;
  std::vector<std::size_t> curved_;
};

RowCurvatures forward_over_reverse(const Function& function, const Tensors& inputs,
                                   const std::vector<Tensors>& directions, const Pairs& pairs) {
  const auto [gradient, push_forward] =
      linearize([&](const Tensors& at) { return detail::grad_at<1>(function, at); }, inputs);
  RowCurvatures result{gradient};
  std::map<Index, Tensor> changes;
  const auto filled = [&](Tensors direction) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!direction[i].defined()) direction[i] = zeros_like(inputs[i]);
    }
    return direction;
  };
  for (const auto& [u, w] : pairs) {
    if (!changes.contains(u)) changes[u] = ravel(push_forward(filled(directions[u])), 1);
    result.products.push_back(vecdot(changes[u], ravel(filled(directions[w]), 1)));
  }
  return result;
}

}  // namespace

RowCurvatures row_curvatures(const Function& function, const Tensors& inputs,
                             const std::vector<Tensors>& directions, const Pairs& pairs) {
  std::vector<Tensors> whole = directions;
  for (Tensors& direction : whole) {
    require_tensor_count(inputs.size(), direction.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (direction[i].defined())
        direction[i] = broadcast_to(astype(direction[i], inputs[i].dtype()), inputs[i].shape());
    }
  }
  for (const auto& [u, w] : pairs) {
    if (std::min(u, w) < 0 || std::max(u, w) >= std::ssize(directions))
      throw Error(fmt::format("row_curvatures: a pair is ({}, {}), but there are {} directions", u, w,
                              directions.size()));
  }

  std::vector<std::string> traced_ops;
  const std::vector<Index> strides = row_strides(
      [&](const Tensors& at, Tensors& inner) {
        const Recorded traced(function, at);
        traced_ops = traced.op_names();
        inner = traced.curved_inputs();
        return Tensors{traced.value()};
      },
      inputs);
  if (std::ranges::all_of(strides, [](Index stride) { return stride > 0; })) {
    // On large stored tensors a composite op is one entry, and the trace's strides then do not apply.
    const Recorded recorded(function, inputs);
    if (recorded.op_names() == traced_ops) return recorded.curvatures(whole, pairs, strides);
  }
  return forward_over_reverse(function, inputs, whole, pairs);
}

}  // namespace orrery
