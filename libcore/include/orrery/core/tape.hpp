#pragma once

// The two mechanisms behind <orrery/core/autodiff.hpp>, on flat lists of tensors.

#include <memory>

#include <orrery/core/tensor.hpp>

namespace orrery {

struct Level;
class TransformScope;

// One derivative, from its construction until `finish`. Integer and boolean tensors carry none.
class Derivative {
 public:
  Derivative(Derivative&&) noexcept;
  Derivative& operator=(Derivative&&) = delete;

 protected:
  explicit Derivative(bool has_tape);
  ~Derivative();

  void close();
  bool tracks(const Tensor& x) const;

  std::unique_ptr<TransformScope> scope;
  std::shared_ptr<Level> level;
};

// Forward mode: tangents travel with the values, and nothing is stored.
class Perturbation : Derivative {
 public:
  Perturbation() : Derivative(false) {}

  Tensor seed(const Tensor& x, const Tensor& tangent);

  struct Result {
    Tensors values;
    Tensors tangents;
  };
  Result finish(const Tensors& outputs);
};

// Records the ops that depend on the watched tensors, as a linear map that can then be applied in either
// direction, any number of times.
class Tape : Derivative {
 public:
  Tape() : Derivative(true) {}

  Tensor watch(const Tensor& x);
  // The outputs, no longer tracked.
  Tensors finish(const Tensors& outputs);

  // From a cotangent for each output to one for each watched tensor. Undefined ones given count as zero.
  Tensors pull_back(const Tensors& cotangents) const&;
  // The same for the last time, freeing the tape on the way.
  Tensors pull_back(const Tensors& cotangents) &&;
  // From a tangent for each watched tensor to one for each output.
  Tensors push_forward(const Tensors& tangents) const;

 private:
  struct End {
    int entry;  // or -1
    Shape shape;
    Dtype dtype;
  };

  Tensors spread(const std::vector<End>& ends, const Tensors& given, std::string_view what) const;
  static Tensors collect(const std::vector<End>& ends, const Tensors& by_entry);
  Tensors sweep_back(const Tensors& cotangents, bool last_time) const;

  std::vector<End> inputs_;
  std::vector<End> outputs_;
};

}  // namespace orrery
