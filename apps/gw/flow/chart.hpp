#pragma once

#include <orrery/physics/gw/template_bank.hpp>

#include "gw/coordinates.hpp"

namespace orrery::app::gw {

using Peak = TemplateBank::Peak;

// The coordinates in which the small flow works, centred on the data's peak in a template bank.
//
// They start from the sampler's cube, and leave out phi_12, which the data hardly feel, and psi, which is
// integrated over. Chirp mass, the angle to the baseline and time are counted, in their expected errors, from
// the values that would put this binary's peak where the data's is. The phase of precession is
// taken where the signal is loud, and not at the reference frequency. Each depends only on the coordinates
// before it, so the Jacobian is a product. Every coordinate then spans the real line.
class Chart {
 public:
  // It keeps references to both. The likelihood's strain plays no part.
  Chart(const Likelihood& likelihood, const SourcePrior& prior);

  const TemplateBank& bank() const { return bank_; }
  const Coordinates& cube() const { return cube_; }
  const Observation& observation() const { return likelihood_.observation(); }
  const SourcePrior& prior() const { return prior_; }
  Index dimensions() const { return std::ssize(axes_); }

  // `form` is the source's.
  void locate(const Parameters& source, const TemplateBank::Form& form, const Peak& peak,
              std::span<float> point) const;
  // With the prior's density in these coordinates. What they leave out is drawn from the prior.
  Coordinates::Placed place(Point point, const Peak& peak, RandomStream& random) const;

 private:
  struct Focus;

  TemplateBank::Form form_of(const Parameters& source) const;
  // What is added to the coordinate of phi_jl, in turns.
  double precession(const Parameters& source, const Peak& peak) const;
  // In the cube's coordinates, and in GPS time. Each may use only what comes before it in the source.
  Focus mass_focus(Parameters source, double turns, const Peak& peak) const;
  Focus baseline_focus(const Peak& peak) const;
  Focus time_focus(Parameters source, const TemplateBank::Form& form, const Peak& peak) const;

  const Likelihood& likelihood_;
  const SourcePrior& prior_;
  Coordinates cube_;
  TemplateBank bank_;
  std::vector<int> axes_;  // Of the cube.
  int spin_axis_;
  std::optional<int> mass_axis_, precession_axis_, baseline_axis_, time_axis_;
};

// What two detectors' peaks say of the cosine of the angle between the source and their baseline.
struct Triangulation {
  double cosine;
  double error;
};
Triangulation triangulate(const TemplateBank& bank, const Observation& observation, const Peak& peak,
                          int first, int second);

}  // namespace orrery::app::gw
