#include <fmt/core.h>

#include <orrery/core/io/file.hpp>

#include "common/progress.hpp"
#include "common/wording.hpp"
#include "common/workspace.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/model.hpp"
#include "lagrangian/rollout.hpp"

namespace orrery::app::lagrangian {
namespace {

// The rows of the output for these runs.
io::Table to_table(const Motion& motion, Index first_run, const std::vector<double>& times,
                   const Names& columns) {
  const Shape grid = motion.states.shape().part(0, 2);
  io::Table table;
  table.add("run", broadcast_to(expand_dims(first_run + arange(grid[0]), 1), grid).to_vector());
  table.add("t", broadcast_to(tensor(times), grid).to_vector());
  add_columns(table, columns, reshape(motion.states, {grid.elements(), -1}));
  return table;
}

class RollOut : public Command {
 public:
  void declare(Options& options) override {
    options.path("--model", model_path_, "A model from `fit`, `train` or `reproduce`");
    options.path("--input", input_, "The starts: a table with q1, q2, ... and v1, v2, ...");
    options.number("--duration", duration_, {0, 1e12},
                   "How long to run, in the training data's unit of time");
    options.number("--every", every_, {1e-12, 1e12}, "The time between rows of the output");
    options.path("--force-history", forces_path_, "A table with t and the applied forces f1, f2, ...");
    options.number("--tolerance", options_.tolerance, {1e-13, 1e-2},
                   "The error allowed in a step, as a share of the training range");
    options.path("--out", out_, "The table to write, with run, t, q* and v*");
    options.flag("--force", force_, "Drop an unfinished run with other settings");
    for (const char* name : {"--model", "--input", "--duration", "--every", "--out"}) options.require(name);
  }

  Outcome run(const Context& /*context*/) override {
    const OutputLock lock = prepare_file(out_);
    model_ = Model::load(model_path_);
    read_inputs();
    const Workspace workspace(lock, settings(), force_);
    const Tensor exits = write_runs(workspace);
    workspace.finish();

    const Index runs = starts_.table.rows();
    return {Json{{"out", out_.string()},
                 {"runs", runs},
                 {"rows", runs * std::ssize(times_)},
                 {"outside_range", warn_of_exits(exits)}},
            is_stream(out_) ? ""
                            : fmt::format("Wrote {} of {} to {}.\n", counted(runs, "run"),
                                          counted(std::ssize(times_), "row"), out_.string())};
  }

 private:
  void read_inputs() {
    starts_ = read_states(input_, model_.context, model_.idle_forces());
    model_.require_coordinates(starts_.coordinates(), input_.string());
    if (starts_.states.has("f") && forces_path_.empty())
      note(fmt::format("The forces in {} are not applied; give those with --force-history", input_.string()));
    const double duration = duration_.value_or(0);
    const double every = every_.value_or(1);
    const double per_run = (duration / every + 1) * 2 * static_cast<double>(starts_.coordinates());
    if (per_run > most_numbers_per_run || per_run * static_cast<double>(starts_.table.rows()) > most_numbers)
      throw InputError(fmt::format(
          "{} runs of {:.3g} numbers are too many: the limits are {:g} a run and {:g} in all. Give a "
          "larger --every, or a shorter --duration",
          starts_.table.rows(), per_run, most_numbers_per_run, most_numbers));
    times_ = sample_times(duration, every);
    if (forces_path_.empty()) return;
    model_.require_known_forces(forces_path_.string());
    options_.forces = ForceHistory::read(forces_path_, starts_.coordinates(), model_.idle_forces(), duration);
  }

  Json settings() const {
    const auto& forces = options_.forces;
    return {{"command", "lagrangian rollout"},
            {"model", fingerprint(io::read_file(model_path_))},
            {"starts", fingerprint(packed(starts_.states).to_vector())},
            {"duration", times_.back()},
            {"every", every_.value_or(1)},
            {"tolerance", options_.tolerance},
            {"forces", forces ? fingerprint(forces->times) + fingerprint(forces->forces.to_vector()) : ""}};
  }

  // A group of runs at a time, which bounds the memory. Each is saved in case the command is killed. Returns
  // all their `exits`.
  Tensor write_runs(const Workspace& workspace) const {
    const Index coordinates = starts_.coordinates();
    const Rollout rollout([&](const States& states) { return model_.accelerations(states); }, coordinates,
                          model_.range_for(coordinates), options_);
    const Index runs = starts_.table.rows();
    const Index group = std::clamp<Index>(8'000'000 / (2 * coordinates * std::ssize(times_)), 1, 2'048);
    Progress progress("Running", 100 * runs);
    io::OutputFile file(out_);
    Tensors exits;
    for (Index first = 0; first < runs; first += group) {
      const auto saved = workspace / fmt::format("runs-{}.safetensors", first);
      Motion motion;
      if (std::filesystem::exists(saved)) {
        motion = Motion::load(saved);
      } else {
        motion = rollout(starts_.states.slice(first, first + group), times_,
                         [&](double done) { progress.update(100 * first + std::llround(100 * done)); });
        for (const auto& [run, cause] : motion.failures)
          throw Error(fmt::format("the run from {} failed: {}", starts_.table.where(first + run), cause));
        if (first + group < runs) motion.save(saved);
      }
      const std::string text =
          io::to_csv(to_table(motion, first, times_, state_columns(coordinates, model_.context)));
      file.write(std::string_view(text).substr(first == 0 ? 0 : text.find('\n') + 1));
      exits.push_back(motion.exits);
    }
    file.commit();
    return concatenate(exits);
  }

  // Returns how many runs left the range.
  Index warn_of_exits(const Tensor& exits) const {
    const Tensor has_left = !isnan(select(exits, 1, 0));
    const auto count = sum(has_left).item<Index>();
    if (count == 0) return 0;
    const auto run = argmax(astype(has_left, int32)).item<Index>();
    const std::vector<double> exit = select(exits, 0, run).to_vector();
    note(fmt::format("Warning: {} of {} runs leave the training range. Run {} does at t = {:.3g}, when {}",
                     count, exits.size(0), run, exit[0],
                     model_.explain_outside(static_cast<Index>(exit[1]), starts_.coordinates())));
    return count;
  }

  static constexpr double most_numbers_per_run = 5e7;
  static constexpr double most_numbers = 2e9;

  std::filesystem::path model_path_;
  std::filesystem::path input_;
  std::filesystem::path forces_path_;
  std::filesystem::path out_;
  std::optional<double> duration_;
  std::optional<double> every_;
  RolloutOptions options_;
  bool force_ = false;

  Model model_;
  StateTable starts_;
  std::vector<double> times_;
};

}  // namespace

CommandEntry rollout_command() {
  return {"lagrangian rollout", "Run a model freely from each start of a table",
          "orrery lagrangian rollout --model lnn.safetensors --input starts.csv --duration 10 --every 0.01 "
          "--out runs.csv",
          make_command<RollOut>};
}

}  // namespace orrery::app::lagrangian
