#pragma once

#include <any>
#include <memory>
#include <typeinfo>

#include <orrery/core/tree.hpp>

namespace orrery {

class PlanCache;
std::shared_ptr<PlanCache> make_plan_cache();
std::size_t count_plans(PlanCache& cache);

// One call of a compiled function, with its arguments flattened. `Compiled` drives it.
class CompiledCall {
 public:
  // Inside another transform a compiled function is just its source: the outer transform sees every op.
  static bool is_possible();

  CompiledCall(PlanCache& cache, const std::type_info& argument_types);
  CompiledCall(const CompiledCall&) = delete;
  CompiledCall& operator=(const CompiledCall&) = delete;
  ~CompiledCall();

  void add_argument(const Tensor& x);
  void add_argument(Tensor& x);
  void add_setting(std::string_view bytes);

  bool find_plan();
  // Stand-ins for the arguments. Then: what became of them, and the result's tensors and the rest of it.
  Tensors start_trace();
  void finish_trace(const Tensors& arguments, std::string_view settings, const Tensors& results,
                    std::any result);

  // Runs the plan, and updates the arguments that the function changes.
  void run();
  const std::any& empty_result() const;
  Tensor next_result();

  std::string describe();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A function that is traced once for each combination of argument shapes, dtypes and settings, and then
// replayed. Copies share their plans, and calls may overlap in time.
template <class Function>
class Compiled {
 public:
  explicit Compiled(Function function) : function_(std::move(function)) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    using Result = std::decay_t<decltype(function_(arguments...))>;
    if (!CompiledCall::is_possible()) return static_cast<Result>(function_(arguments...));
    CompiledCall call(*cache_, typeid(void(decltype(arguments)&...)));
    prepare(call, arguments...);
    call.run();
    if constexpr (!std::is_void_v<Result>) {
      return with_results(std::any_cast<const Result&>(call.empty_result()), call);
    }
  }

  // The plan for these arguments, one line a kernel with its time on one thread. Changes no argument.
  template <class... Arguments>
  std::string describe(Arguments&&... arguments) const {
    CompiledCall call(*cache_, typeid(void(decltype(arguments)&...)));
    prepare(call, arguments...);
    return call.describe();
  }

  // How many plans are held. The least recently used gives way to a seventeenth.
  std::size_t plans() const { return count_plans(*cache_); }

 private:
  template <class Result>
  static Result with_results(Result result, CompiledCall& call) {
    for_each_tensor(result, [&](Tensor& leaf) { leaf = call.next_result(); });
    return result;
  }

  template <class... Arguments>
  void prepare(CompiledCall& call, Arguments&... arguments) const {
    [[maybe_unused]] const auto add_tensor = [&](auto& leaf, const TreePath&) { call.add_argument(leaf); };
    [[maybe_unused]] const auto add_setting = [&](std::string_view bytes) { call.add_setting(bytes); };
    (walk_tree(arguments, add_tensor, add_setting), ...);
    if (call.find_plan()) return;

    auto traced = with_tensors(std::tuple<std::decay_t<Arguments>...>(arguments...), call.start_trace());
    const auto invoke = [&](auto&... copies) { return function_(static_cast<Arguments&>(copies)...); };
    const auto finish = [&](const auto& result) {
      std::string settings;
      walk_tree(
          traced, [](const Tensor&, const TreePath&) {}, [&](std::string_view bytes) { settings += bytes; });
      call.finish_trace(tensors_of(traced), settings, tensors_of(result), result);
    };
    if constexpr (std::is_void_v<decltype(std::apply(invoke, traced))>) {
      std::apply(invoke, traced);
      finish(std::tuple{});
    } else {
      finish(std::apply(invoke, traced));
    }
  }

  Function function_;
  std::shared_ptr<PlanCache> cache_ = make_plan_cache();
};

// `function` as one fused plan. Its arguments and result are trees. It may assign to the tensors of an
// argument that it takes by reference, whose memory is then reused if nothing else refers to it.
//
// Whatever the function captures is frozen when it is traced, so pass in everything that changes. A plain
// number is part of the plan: pass one that changes often as a tensor.
template <class Function = Tensor (*)(const Tensor&)>
Compiled<Function> compile(Function function) {
  return Compiled<Function>(std::move(function));
}

}  // namespace orrery
