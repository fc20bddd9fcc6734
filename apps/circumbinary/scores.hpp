#pragma once

#include <array>
#include <string>
#include <vector>

#include "circumbinary/systems.hpp"
#include "common/json.hpp"
#include "common/report.hpp"

namespace orrery::app::circumbinary {

// A way of telling stable from unstable.
struct Contender {
  const char* key;  // In JSON and in the figures' tables.
  const char* title;
  const char* colour;
  int dashes = 1;  // Gnuplot's dash type.
};

namespace contender {
inline constexpr Contender model{"model", "Model", colour::blue};
inline constexpr Contender orrery{"orrery", "Orrery's network", colour::blue};
inline constexpr Contender paper_recipe{"paper_recipe", "Paper's network, trained here", colour::green, 4};
inline constexpr Contender published{"published", "Paper's predictions", colour::vermilion, 2};
inline constexpr Contender holman_wiegert{"holman_wiegert", "Holman-Wiegert", colour::black, 3};
inline constexpr Contender quarles{"quarles", "Quarles, fit 2", colour::purple, 5};
inline constexpr Contender georgakarakos{"georgakarakos", "Georgakarakos, outer", colour::orange, 2};
inline constexpr Contender refitted{"georgakarakos_refitted", "Georgakarakos, refitted", colour::green, 4};
inline constexpr std::array all{model,          orrery,  paper_recipe,  published,
                                holman_wiegert, quarles, georgakarakos, refitted};
}  // namespace contender

inline constexpr std::array metric_names{"accuracy", "precision", "recall"};
inline constexpr const char* scores_legend =
    "Each column takes the systems within that share of the Holman-Wiegert line. Positive means stable.";

// Scores have the form {ENVELOPE: {"rows": N, CONTENDER: {"accuracy", "precision", "recall"}, ...}, ...},
// where an envelope is "all" or a width such as "0.05".
class Contest {
 public:
  // The Holman-Wiegert and Quarles criteria always take part, and Georgakarakos's if any planet is eccentric
  // or inclined.
  explicit Contest(LabelledSystems truth);
  // So do the paper's predictions, if the table has them in the column paper_probability.
  explicit Contest(const SystemTable& input);

  const std::vector<System>& systems() const { return truth_.systems; }
  // `probability` has one value for each system.
  void enter(const Contender& contender, std::vector<double> probability);
  Json scores() const;
  std::string legend() const;
  // In ten bins of probability, how it compares with the share of systems that are stable.
  Json calibration(std::span<const double> probability) const;

 private:
  Json scores_within(double envelope, std::span<const double> offsets) const;

  LabelledSystems truth_;
  std::vector<std::pair<Contender, std::vector<double>>> entries_;
};

// The contenders that have a score in any envelope.
std::vector<Contender> contenders_in(const Json& scores);
// NaN if there is no such score.
double score_of(const Json& envelope, const Contender& contender, const char* metric);

// One row for each contender, and one column for each envelope.
Grid accuracy_grid(const Json& scores);
// Three rows for each contender.
Grid full_scores_grid(const Json& scores);
Grid calibration_grid(const Json& calibration);

}  // namespace orrery::app::circumbinary
