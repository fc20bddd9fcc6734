// Works back from the outputs, and puts each node in the latest kernel that can hold it. A launch costs as
// much as a few million operations, so a small node is rather computed twice than given a kernel of its own.
//
// Stored results only ever pass to a kernel of lesser depth, so merging kernels of equal depth makes no
// cycle.

#include "cuda/fusion.hpp"

#include <bit>
#include <map>

namespace orrery::cuda {
namespace {

// Bounds a kernel's parameters (4 kB), shared memory (48 kB), registers and time to compile.
constexpr int most_weight = 256;
constexpr std::size_t most_copies = 3;
// In operations: what one node may waste, and what a thread may repeat in a kernel too small to hide it.
constexpr double most_wasted_work = 1 << 21;
constexpr double most_repeated_work = 2000;
constexpr Index latency_bound_threads = Index{1} << 18;

// A thread reads the element of the node that has its own index.
constexpr int own_element = 0;
// The reader takes only memory.
constexpr int from_memory = -1;

// One way in which a kernel reads a node.
struct Use {
  int kernel;
  // Equal paths lead a thread to the same elements.
  int path;
  // How many elements are read in all, and by one thread.
  double reads;
  double repeats;
};

struct Draft {
  Group group;
  int weight = 0;
  double repeated_work = 0;
  int merged_into = -1;
};

class Fuser {
 public:
  Fuser(const Graph& graph, const Settings& settings)
      : graph_(graph), settings_(settings), uses_(graph.nodes.size()), is_stored_(graph.nodes.size()) {
    for (const Operand& output : graph.outputs) is_stored_[output.node] = true;
    for (NodeId id = graph.size() - 1; id >= 0; --id) {
      if (!graph.nodes[id].is_given()) place(id);
    }
  }

  Fusion result() {
    Fusion fusion{.group_of = std::vector(graph_.nodes.size(), -1), .is_stored = is_stored_};
    for (Draft& draft : drafts_) {
      if (draft.merged_into >= 0) continue;
      std::ranges::sort(draft.group.nodes);
      for (const NodeId id : draft.group.nodes) fusion.group_of[id] = static_cast<int>(fusion.groups.size());
      fusion.groups.push_back(std::move(draft.group));
    }
    return fusion;
  }

 private:
  void place(NodeId id) {
    const Node& node = graph_.nodes[id];
    const Method method = method_of(node, settings_);
    const bool fuses = method == Method::element || method == Method::fold;
    const std::vector<Use> uses = distinct(std::move(uses_[id]));
    if (fuses && join_a_reader(id, uses)) return;
    if (fuses && !is_stored_[id] && can_recompute(node, uses, 0)) {
      for (const Use& use : uses) compute_in(use, node);
      return;
    }
    int depth = 0;
    for (const Use& use : uses) depth = std::max(depth, depth_of(use) + 1);
    const int kernel = static_cast<int>(drafts_.size());
    drafts_.push_back({{fuses ? Method::element : method, {id}, team_of(node), depth}});
    is_stored_[id] = true;
    if (fuses) return compute_in({kernel, own_element, static_cast<double>(node.size()), 1}, node);
    for (const Operand& operand : node.operands) uses_[operand.node].push_back({kernel, from_memory, 0, 0});
  }

  // The first kernels to take their own element of the node become its home. Later readers load it from
  // there, and any others must compute it for themselves.
  bool join_a_reader(NodeId id, const std::vector<Use>& uses) {
    const Node& node = graph_.nodes[id];
    int depth = -1;
    for (const Use& use : uses) depth = use.path == own_element ? std::max(depth, depth_of(use)) : depth;
    std::vector<int> homes;
    std::vector<Use> others;
    for (const Use& use : uses) {
      if (depth_of(use) == depth && use.path == own_element) {
        homes.push_back(use.kernel);
      } else if (depth_of(use) >= depth) {
        others.push_back(use);
      }
    }
    const auto size = static_cast<double>(node.size());
    if (homes.empty() || (!others.empty() && !can_recompute(node, others, size)) || !merge(homes, node))
      return false;
    drafts_[homes[0]].group.nodes.push_back(id);
    if (homes.size() + others.size() < uses.size()) is_stored_[id] = true;
    compute_in({homes[0], own_element, size, 1}, node);
    for (const Use& use : distinct(others)) compute_in(use, node);
    return true;
  }

  int depth_of(const Use& use) const { return drafts_[use.kernel].group.depth; }

  int find(int kernel) const {
    while (drafts_[kernel].merged_into >= 0) kernel = drafts_[kernel].merged_into;
    return kernel;
  }

  std::vector<Use> distinct(std::vector<Use> uses) const {
    for (Use& use : uses) use.kernel = find(use.kernel);
    const auto key = [](const Use& use) { return std::pair(use.kernel, use.path); };
    std::ranges::sort(uses, {}, key);
    uses.erase(std::ranges::unique(uses, {}, key).begin(), uses.end());
    return uses;
  }

  // Into the first, if they and the node fit in one.
  bool merge(const std::vector<int>& kernels, const Node& node) {
    Team team = team_of(node);
    int weight = weight_of(node);
    for (const int kernel : kernels) {
      const Team own = drafts_[kernel].group.team;
      if (team.size == 1) team = own;
      if (own.size > 1 && own != team) return false;
      weight += drafts_[kernel].weight;
    }
    if (weight > most_weight) return false;
    Draft& joint = drafts_[kernels[0]];
    joint.group.team = team;
    for (const int kernel : std::span(kernels).subspan(1)) {
      Draft& other = drafts_[kernel];
      joint.group.nodes.insert(joint.group.nodes.end(), other.group.nodes.begin(), other.group.nodes.end());
      joint.weight += other.weight;
      joint.repeated_work += other.repeated_work;
      other.merged_into = kernels[0];
    }
    return true;
  }

  // `reads` counts those that are made anyway. A `Require` must see every row, whichever are read.
  bool can_recompute(const Node& node, const std::vector<Use>& uses, double reads) const {
    if (team_of(node).size > 1 || node.is<Require>() || uses.size() > most_copies) return false;
    const double cost = cost_of(node);
    for (const Use& use : uses) {
      const Draft& reader = drafts_[use.kernel];
      if (use.path == from_memory || reader.weight + std::ssize(uses) * weight_of(node) > most_weight)
        return false;
      const Index threads = graph_.nodes[reader.group.nodes[0]].size() * reader.group.team.size;
      if (threads < latency_bound_threads &&
          reader.repeated_work + (use.repeats - 1) * cost > most_repeated_work)
        return false;
      reads += use.reads;
    }
    return (reads - static_cast<double>(node.size())) * cost <= most_wasted_work;
  }

  // Charges the node to the kernel, and passes the use on to its operands.
  void compute_in(const Use& use, const Node& node) {
    drafts_[use.kernel].weight += weight_of(node);
    drafts_[use.kernel].repeated_work += (use.repeats - 1) * cost_of(node);
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const Operand& operand = node.operands[i];
      Use passed = use;
      if (node.is<Concatenate>()) {
        passed.reads *=
            static_cast<double>(operand.layout.shape.elements()) / static_cast<double>(node.size());
      } else if (is_fold(node) || i == 0) {
        passed.reads *= terms_of(node);
        passed.repeats *= terms_of(node) / team_of(node).size;
      }
      const bool is_elementwise = node.is<Map>() || (node.is<Require>() && i == 0);
      if (!is_elementwise) {
        passed.path = ++last_path_;
      } else if (!operand.layout.covers(graph_.nodes[operand.node].size())) {
        passed.path = path_through(use.path, operand.layout.collapsed());
      }
      uses_[operand.node].push_back(passed);
    }
  }

  int path_through(int path, const Layout& view) {
    std::vector<Index> key{path, view.offset};
    key.insert(key.end(), view.shape.begin(), view.shape.end());
    key.insert(key.end(), view.strides.begin(), view.strides.end());
    return paths_.try_emplace(std::move(key), ++last_path_).first->second;
  }

  bool is_fold(const Node& node) const { return method_of(node, settings_) == Method::fold; }
  Team team_of(const Node& node) const { return is_fold(node) ? fold_of(node).team : Team{}; }

  // How often one element reads the first operand.
  double terms_of(const Node& node) const {
    if (is_fold(node)) return static_cast<double>(fold_of(node).span);
    return node.is<Routine>() ? static_cast<double>(std::bit_width<Word>(node.operands[0].layout.shape[2]))
                              : 1;
  }

  int weight_of(const Node& node) const {
    return 1 + static_cast<int>(node.operands.size()) + (team_of(node).size > 1 ? 32 : 0);
  }

  // Roughly, in operations for one element. Its operands may have to be loaded.
  double cost_of(const Node& node) const {
    const auto* map = std::get_if<Map>(&node.primitive);
    if (node.is<Uniform>() || (map != nullptr && map->op == MapOp::fold_key)) return 100;
    if (map != nullptr && is_transcendental(map->op)) return node.dtype == float64 ? 100 : 30;
    return 8 * terms_of(node);
  }

  const Graph& graph_;
  const Settings& settings_;
  std::vector<std::vector<Use>> uses_;
  std::vector<bool> is_stored_;
  std::vector<Draft> drafts_;
  std::map<std::vector<Index>, int> paths_;
  int last_path_ = own_element;
};

}  // namespace

Fusion fuse(const Graph& graph, const Settings& settings) { return Fuser(graph, settings).result(); }

}  // namespace orrery::cuda
