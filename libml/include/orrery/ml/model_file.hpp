#pragma once

#include <filesystem>

#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/tree.hpp>
#include <orrery/ml/nn/mlp.hpp>

namespace orrery {

// A model or checkpoint as one .safetensors file. Its metadata holds a format version, the kind of thing
// stored and whatever text the owner sets. Every fault in reading is an InputError that names the file.
class ModelFile {
 public:
  explicit ModelFile(std::string_view kind);
  // Refuse a file of another kind or of a newer format.
  static ModelFile load(const std::filesystem::path& path, std::string_view kind);
  static ModelFile parse(std::string_view bytes, std::string_view name, std::string_view kind);
  void save(const std::filesystem::path& path) const;

  void set(const std::string& key, std::string value) { archive_.metadata[key] = std::move(value); }
  const std::string& text(const std::string& key) const;
  double number(const std::string& key) const;

  bool has(const std::string& name) const { return archive_.tensors.contains(name); }
  const Tensor& tensor(const std::string& name) const;

  // The tensors of a tree go under their paths, as in "net.layers.0.weight".
  template <class Tree>
  void add(std::string_view name, const Tree& tree) {
    for_each_tensor(tree,
                    [&](const Tensor& x, const TreePath& path) { archive_.tensors[joined(name, path)] = x; });
  }

  // `like` with the stored tensors, which must have its shapes and dtypes.
  template <class Tree>
  Tree read(std::string_view name, Tree like) const {
    for_each_tensor(like, [&](Tensor& x, const TreePath& path) { x = tensor_like(joined(name, path), x); });
    return like;
  }

  // A network with its architecture, so that it can be read with no `like`.
  void add_mlp(const std::string& name, const nn::Mlp& net);
  nn::Mlp read_mlp(const std::string& name) const;

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  ModelFile(io::Archive archive, std::string name, std::string_view kind);

  static std::string joined(std::string_view name, const TreePath& path);
  const Tensor& tensor_like(const std::string& name, const Tensor& like) const;

  io::Archive archive_;
  std::string name_;
};

// The tensors of any model. To load them, first build the model as it was built before.
template <class Model>
void save_weights(const std::filesystem::path& path, const Model& model) {
  ModelFile file("weights");
  file.add("", model);
  file.save(path);
}

template <class Model>
void load_weights(const std::filesystem::path& path, Model& model) {
  model = ModelFile::load(path, "weights").read("", model);
}

}  // namespace orrery
