#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/physics/machine.hpp>

namespace orrery::physics {
namespace {

const std::map<std::string, std::string> label{{"orrery.format", "1"}, {"orrery.kind", "fitted machine"}};

std::string text_in(const io::Archive& archive, const std::string& key) {
  const auto found = archive.metadata.find(key);
  return found == archive.metadata.end() ? "" : found->second;
}

// A damaged file must not get as far as an op's own message about shapes.
bool is_sound(const Machine& machine) {
  try {
    const Index n = machine.coordinates();
    const Friction& friction = machine.friction;
    const Tensor rest = zeros({1, n});
    return machine.angles >= 0 && machine.angles <= n && machine.units.shape() == Shape{n} &&
           machine.driven.shape() == Shape{n} && machine.low.shape() == Shape{2 * n} &&
           machine.high.shape() == Shape{2 * n} && machine.drive.shape() == Shape{n, n} &&
           machine.series.targets.shape() == Shape{machine.series.weights.size(), n * n + 1} &&
           all(isfinite(ravel(machine))).item<bool>() &&
           all(concatenate({friction.viscous, friction.dry, friction.softness, friction.quadratic,
                            friction.drag}) >= 0)
               .item<bool>() &&
           machine.accelerations(rest, rest).shape() == rest.shape();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

io::Archive Machine::to_archive() const {
  io::Archive archive{.metadata = label};
  for_each_tensor(*this,
                  [&](const Tensor& x, const TreePath& path) { archive.tensors[to_string(path)] = x; });
  archive.tensors["angles"] = scalar(angles);
  return archive;
}

bool Machine::is_in(const io::Archive& archive) {
  return text_in(archive, "orrery.kind") == label.at("orrery.kind");
}

Machine Machine::from_archive(const io::Archive& archive, std::string_view name) {
  if (!is_in(archive))
    throw InputError(fmt::format("{}: its kind is '{}', not '{}'", name, text_in(archive, "orrery.kind"),
                                 label.at("orrery.kind")));
  if (text_in(archive, "orrery.format") != label.at("orrery.format"))
    throw InputError(
        fmt::format("{}: its format is version {}, and this release reads version {}; upgrade Orrery", name,
                    text_in(archive, "orrery.format"), label.at("orrery.format")));
  const auto stored = [&](const std::string& key) {
    if (!archive.tensors.contains(key)) throw InputError(fmt::format("{}: it has no tensor '{}'", name, key));
    return archive.tensors.at(key);
  };

  // A walk visits only the tensors that exist, so each first gets a stand-in.
  const Tensor blank = scalar(0.0);
  const Correction::Network network{blank, blank, blank, blank, blank};
  Machine machine{0,
                  blank,
                  blank,
                  {blank, blank, {}, blank, blank, blank},
                  {blank, blank, blank, blank, blank, blank},
                  {},
                  blank,
                  false,
                  blank,
                  blank,
                  blank};
  if (archive.tensors.contains("correction.shape.hidden")) machine.correction = {network, network};
  Tensors& factors = machine.series.factors;
  while (archive.tensors.contains(fmt::format("series.factors.{}", factors.size()))) factors.push_back(blank);
  for_each_tensor(machine,
                  [&](Tensor& x, const TreePath& path) { x = astype(stored(to_string(path)), float64); });

  machine.angles = stored("angles").size() == 1 ? stored("angles").item<Index>() : -1;
  machine.knows_forces = any(machine.driven != 0).item<bool>();
  if (!is_sound(machine))
    throw InputError(fmt::format("{}: its weights are not valid, or its parts do not fit together", name));
  return machine;
}

Machine Machine::load(const std::filesystem::path& path) {
  return from_archive(io::load_safetensors(path), path.string());
}

void Machine::save(const std::filesystem::path& path) const { io::save_safetensors(path, to_archive()); }

}  // namespace orrery::physics
