#include <fmt/core.h>

#include "common/wording.hpp"
#include "common/workspace.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/model.hpp"

namespace orrery::app::lagrangian {
namespace {

class Accelerations : public Command {
 public:
  void declare(Options& options) override {
    options.path("--model", model_path_, "A model from `fit`, `train` or `reproduce`");
    options.path("--input", input_,
                 "A table with q1, q2, ... and v1, v2, ..., and optionally forces f1, f2, ...");
    options.path("--out", out_, "The table to write, with a1, a2, ... added");
    for (const char* name : {"--model", "--input", "--out"}) options.require(name);
  }

  Outcome run(const Context& /*context*/) override {
    const OutputLock lock = prepare_file(out_);
    const Model model = Model::load(model_path_);
    StateTable input = read_states(input_, model.context, model.idle_forces());
    const Index outside = model.check_and_count_outside(input, input_.string());
    add_columns(input.table, numbered("a", input.coordinates()), model.predict(input));
    io::write_table(out_, input.table);
    return {Json{{"out", out_.string()}, {"rows", input.table.rows()}, {"outside_range", outside}},
            is_stream(out_) ? ""
                            : fmt::format("Wrote the accelerations of {} to {}.\n",
                                          counted(input.table.rows(), "state"), out_.string())};
  }

 private:
  std::filesystem::path model_path_;
  std::filesystem::path input_;
  std::filesystem::path out_;
};

}  // namespace

CommandEntry accelerations_command() {
  return {"lagrangian accelerations", "Give a model's accelerations at each state of a table",
          "orrery lagrangian accelerations --model lnn.safetensors --input states.csv --out found.csv",
          make_command<Accelerations>};
}

}  // namespace orrery::app::lagrangian
