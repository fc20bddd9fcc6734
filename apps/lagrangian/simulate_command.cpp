#include <fmt/core.h>

#include "common/wording.hpp"
#include "common/workspace.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/system.hpp"

namespace orrery::app::lagrangian {
namespace {

class Simulate : public Command {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The table to write, with q*, v*, a* and lagrangian");
    options.count("--draws", draws_, draws_range, "How many random states");
    system_.declare(options);
    options.require("--out");
  }

  Outcome run(const Context& context) override {
    const System system = system_.apply_to();
    const OutputLock lock = prepare_file(out_);
    io::write_table(out_, to_table(system.draw(draws_, Key(context.seed)), system.context()));
    return {Json{{"out", out_.string()}, {"rows", draws_}, {"system", system.to_json()}},
            is_stream(out_) ? "" : fmt::format("Wrote {} to {}.\n", counted(draws_, "state"), out_.string())};
  }

 private:
  std::filesystem::path out_;
  std::int64_t draws_ = study_draws;
  SystemOptions system_;
};

}  // namespace

CommandEntry simulate_command() {
  return {"lagrangian simulate", "Draw states of a mechanical system, with their exact accelerations",
          "orrery lagrangian simulate --length2 1.5 --out states.csv", make_command<Simulate>};
}

}  // namespace orrery::app::lagrangian
