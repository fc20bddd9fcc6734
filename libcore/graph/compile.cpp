#include <list>

#include <orrery/core/compile.hpp>
#include <orrery/core/finite_check.hpp>

#include "cuda/program.hpp"
#include "graph/program.hpp"
#include "graph/trace.hpp"

namespace orrery {
namespace {

struct Signature {
  const std::type_info* types = nullptr;
  std::string settings;
  // The dtype, rank and sizes of each tensor.
  std::vector<Index> shapes;
  // Whether any of them is there.
  bool on_gpu = false;

  bool operator==(const Signature& other) const {
    return *types == *other.types && on_gpu == other.on_gpu && shapes == other.shapes &&
           settings == other.settings;
  }
};

struct CachedPlan {
  CachedPlan(Signature signature, std::vector<int> replaced, std::any result, Graph graph)
      : signature(std::move(signature)), replaced(std::move(replaced)), empty_result(std::move(result)) {
    if (this->signature.on_gpu || cuda::has_gpu_constant(graph)) {
      on_gpu = std::make_unique<cuda::Program>(std::move(graph), cuda::Numbers::built_in);
    } else {
      on_cpu = std::make_unique<Program>(std::move(graph), this->replaced, true);
    }
  }

  Signature signature;
  // For each output, the argument that it replaces, or -1 for a part of the result.
  std::vector<int> replaced;
  std::any empty_result;
  // One or the other.
  std::unique_ptr<Program> on_cpu;
  std::unique_ptr<cuda::Program> on_gpu;
};

}  // namespace

class PlanCache {
 public:
  std::shared_ptr<const CachedPlan> find(const Signature& signature) {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::ranges::find_if(plans_, [&](const auto& plan) { return plan->signature == signature; });
    if (found == plans_.end()) return nullptr;
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }

  void add(std::shared_ptr<const CachedPlan> plan) {
    constexpr std::size_t capacity = 16;
    const std::scoped_lock lock(mutex_);
    plans_.push_front(std::move(plan));
    if (plans_.size() > capacity) plans_.pop_back();
  }

  std::size_t size() {
    const std::scoped_lock lock(mutex_);
    return plans_.size();
  }

 private:
  std::mutex mutex_;
  std::list<std::shared_ptr<const CachedPlan>> plans_;
};

std::shared_ptr<PlanCache> make_plan_cache() { return std::make_shared<PlanCache>(); }
std::size_t count_plans(PlanCache& cache) { return cache.size(); }

struct CompiledCall::State {
  PlanCache* cache = nullptr;
  Signature signature;
  Tensors inputs;
  std::vector<Tensor*> writable;
  std::shared_ptr<const CachedPlan> plan;
  std::unique_ptr<Recording> recording;
  Tensors stand_ins;
  Tensors outputs;
  std::size_t results_taken = 0;

  // Each thread keeps its last call's state, so that a replay does not allocate these lists.
  static std::unique_ptr<State>& kept() {
    thread_local std::unique_ptr<State> state;
    return state;
  }
};

bool CompiledCall::is_possible() { return !TransformScope::is_inside_any() && !FiniteCheck::is_active(); }

CompiledCall::CompiledCall(PlanCache& cache, const std::type_info& argument_types)
    : state_(State::kept() ? std::move(State::kept()) : std::make_unique<State>()) {
  state_->cache = &cache;
  state_->signature.types = &argument_types;
}

CompiledCall::~CompiledCall() {
  State& state = *state_;
  state.signature.settings.clear();
  state.signature.shapes.clear();
  state.signature.on_gpu = false;
  state.inputs.clear();
  state.writable.clear();
  state.plan.reset();
  state.recording.reset();
  state.stand_ins.clear();
  state.outputs.clear();
  state.results_taken = 0;
  State::kept() = std::move(state_);
}

void CompiledCall::add_argument(const Tensor& x) {
  const TensorBody& body = x.body();
  if (!body.storage)
    throw Error("compile: an argument comes from inside a trace or derivative that has ended");
  std::vector<Index>& shapes = state_->signature.shapes;
  shapes.push_back(static_cast<Index>(body.dtype) * 16 + body.layout.shape.rank());
  for (const Index size : body.layout.shape) shapes.push_back(size);
  if (body.is_on_gpu()) state_->signature.on_gpu = true;
  state_->inputs.push_back(x);
  state_->writable.push_back(nullptr);
}

void CompiledCall::add_argument(Tensor& x) {
  add_argument(std::as_const(x));
  state_->writable.back() = &x;
}

void CompiledCall::add_setting(std::string_view bytes) { state_->signature.settings += bytes; }

bool CompiledCall::find_plan() {
  state_->plan = state_->cache->find(state_->signature);
  return state_->plan != nullptr;
}

Tensors CompiledCall::start_trace() {
  const Recording& recording = *(state_->recording = std::make_unique<Recording>());
  for (int index = 0; const Tensor& x : state_->inputs) {
    state_->stand_ins.push_back(recording->input(index++, x.shape(), x.dtype()));
  }
  return state_->stand_ins;
}

void CompiledCall::finish_trace(const Tensors& arguments, std::string_view settings, const Tensors& results,
                                std::any result) {
  State& state = *state_;
  // The traced arguments were walked as one tuple, which adds nothing to their settings.
  if (settings != state.signature.settings) {
    throw Error(
        "compile: the function changed a number, a string or a container's length in its arguments, which a "
        "replay "
        "cannot repeat; keep what changes in a tensor");
  }
  Tensors outputs = results;
  std::vector<int> replaced(results.size(), -1);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (&arguments[i].body() == &state.stand_ins[i].body()) continue;
    outputs.push_back(arguments[i]);
    replaced.push_back(i);
  }
  Graph graph = state.recording->finish(outputs);
  state.recording.reset();
  state.plan =
      std::make_shared<CachedPlan>(state.signature, std::move(replaced), std::move(result), std::move(graph));
  state.cache->add(state.plan);
}

void CompiledCall::run() {
  State& state = *state_;
  if (state.plan->on_cpu) {
    state.plan->on_cpu->run(state.inputs, state.outputs);
  } else {
    state.plan->on_gpu->run(state.inputs, state.outputs);
  }
  for (std::size_t i = 0; i < state.outputs.size(); ++i) {
    const int argument = state.plan->replaced[i];
    if (argument >= 0) *state.writable[argument] = std::move(state.outputs[i]);
  }
}

const std::any& CompiledCall::empty_result() const { return state_->plan->empty_result; }

Tensor CompiledCall::next_result() { return std::move(state_->outputs[state_->results_taken++]); }

std::string CompiledCall::describe() {
  const CachedPlan& plan = *state_->plan;
  return plan.on_cpu ? plan.on_cpu->describe(state_->inputs) : plan.on_gpu->describe();
}

}  // namespace orrery
