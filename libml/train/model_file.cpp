#include <charconv>

#include <fmt/format.h>

#include <orrery/ml/model_file.hpp>

namespace orrery {
namespace {

constexpr int format_version = 1;

std::string type_of(const Tensor& x) { return fmt::format("{}{}", name_of(x.dtype()), to_string(x.shape())); }

}  // namespace

ModelFile::ModelFile(std::string_view kind) {
  set("orrery.format", fmt::to_string(format_version));
  set("orrery.kind", std::string(kind));
}

ModelFile::ModelFile(io::Archive archive, std::string name, std::string_view kind)
    : archive_(std::move(archive)), name_(std::move(name)) {
  if (!archive_.metadata.contains("orrery.format"))
    refuse("Orrery did not write this file: it has no format version");
  if (number("orrery.format") != format_version) {
    refuse(fmt::format("its format is version {}, and this release reads version {}; upgrade Orrery",
                       text("orrery.format"), format_version));
  }
  if (text("orrery.kind") != kind)
    refuse(fmt::format("its kind is '{}', not '{}'", text("orrery.kind"), kind));
}

ModelFile ModelFile::load(const std::filesystem::path& path, std::string_view kind) {
  return {io::load_safetensors(path), path.string(), kind};
}

ModelFile ModelFile::parse(std::string_view bytes, std::string_view name, std::string_view kind) {
  return {io::parse_safetensors(bytes, name), std::string(name), kind};
}

void ModelFile::save(const std::filesystem::path& path) const { io::save_safetensors(path, archive_); }

void ModelFile::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", name_, cause));
}

const std::string& ModelFile::text(const std::string& key) const {
  const auto found = archive_.metadata.find(key);
  if (found == archive_.metadata.end()) refuse(fmt::format("its metadata has no '{}'", key));
  return found->second;
}

double ModelFile::number(const std::string& key) const {
  const std::string& digits = text(key);
  double value = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (fault != std::errc() || end != digits.data() + digits.size()) {
    refuse(fmt::format("its '{}' is '{}', not a number", key, digits));
  }
  return value;
}

const Tensor& ModelFile::tensor(const std::string& name) const {
  const auto found = archive_.tensors.find(name);
  if (found == archive_.tensors.end()) refuse(fmt::format("it has no tensor '{}'", name));
  return found->second;
}

const Tensor& ModelFile::tensor_like(const std::string& name, const Tensor& like) const {
  const Tensor& stored = tensor(name);
  if (stored.shape() != like.shape() || stored.dtype() != like.dtype()) {
    refuse(fmt::format("its '{}' is {}, but the model needs {}", name, type_of(stored), type_of(like)));
  }
  return stored;
}

std::string ModelFile::joined(std::string_view name, const TreePath& path) {
  const std::string rest = to_string(path);
  return fmt::format("{}{}{}", name, name.empty() || rest.empty() ? "" : ".", rest);
}

void ModelFile::add_mlp(const std::string& name, const nn::Mlp& net) {
  set(name + ".widths", fmt::format("{}", fmt::join(net.widths(), ",")));
  set(name + ".activation", std::string(nn::name_of(net.activation)));
  set(name + ".dropout", fmt::to_string(net.dropout));
  add(name, net);
}

// The shapes come from the tensors, so a false claim in the metadata cannot ask for more memory than the file
// holds.
nn::Mlp ModelFile::read_mlp(const std::string& name) const {
  nn::Mlp net;
  net.dropout = number(name + ".dropout");
  const std::string& activation = text(name + ".activation");
  try {
    net.activation = nn::activation_named(activation);
  } catch (const InputError& error) {
    refuse(error.what());
  }
  const auto part = [&](std::string_view field) {
    return fmt::format("{}.layers.{}.{}", name, net.layers.size(), field);
  };
  while (net.layers.empty() || has(part("weight"))) {
    nn::Linear layer;
    layer.weight = tensor(part("weight"));
    layer.bias = tensor(part("bias"));
    const bool fits = layer.weight.rank() == 2 && is_floating(layer.weight.dtype()) &&
                      layer.bias.shape() == Shape{layer.weight.size(1)} && is_floating(layer.bias.dtype()) &&
                      (net.layers.empty() || net.layers.back().weight.size(1) == layer.weight.size(0));
    if (!fits)
      refuse(fmt::format("its '{}', {}, does not fit the layers around it", part("weight"),
                         type_of(layer.weight)));
    net.layers.push_back(layer);
  }
  if (fmt::format("{}", fmt::join(net.widths(), ",")) != text(name + ".widths")) {
    refuse(fmt::format("its layers do not have the widths {} that it states", text(name + ".widths")));
  }
  return net;
}

}  // namespace orrery
