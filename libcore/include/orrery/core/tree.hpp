#pragma once

// A tree is a tensor, a setting (a number, enum, string, shape or function pointer), a standard container,
// pair, tuple or optional of trees, or a struct that lists its members:
//
//   struct Spring {
//     Tensor stiffness, rest_length;
//     void fields(auto& visit) { visit("stiffness", stiffness); visit("rest_length", rest_length); }
//   };
//
// Transforms differentiate the tensors and carry the rest along. List the settings too: `compile` makes a new
// plan when one of them changes, and cannot see a member that is left out.

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <orrery/core/tensor.hpp>

namespace orrery {

// Where something is in a tree, as a chain back to the root.
struct TreePath {
  const TreePath* parent = nullptr;
  std::string_view name;
  Index index = -1;  // if there is no name
};

// "layers.0.weight"
std::string to_string(const TreePath& path);

// Not a pointer to data, which could change unseen.
template <class T>
inline constexpr bool is_plain_setting =
    std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_function_v<std::remove_pointer_t<T>>;

template <class OnTensor, class OnSetting>
struct TreeWalk {
  OnTensor& on_tensor;
  OnSetting& on_setting;
  TreePath path;

  // What `fields` calls.
  template <class Field>
  void operator()(std::string_view name, Field& field) const {
    TreeWalk{on_tensor, on_setting, {&path, name}}.walk(field);
  }

  template <class Tree>
  void walk(Tree& tree) const {
    if constexpr (std::same_as<Tree, Tensor>) {
      note(tree.defined());
      if (tree.defined()) on_tensor(tree, path);
    } else if constexpr (requires { tree.fields(*this); }) {
      tree.fields(*this);
    } else if constexpr (is_plain_setting<Tree>) {
      note(tree);
    } else if constexpr (std::convertible_to<Tree, std::string_view>) {
      note_text(tree);
    } else if constexpr (requires { tree.has_value(); }) {
      note(tree.has_value());
      if (tree) walk(*tree);
    } else if constexpr (requires { std::string_view(tree.begin()->first); }) {
      note(tree.size());
      for (auto& [name, item] : tree) {
        note_text(name);
        (*this)(name, item);
      }
    } else if constexpr (requires { tree.begin(); }) {
      Index index = 0;
      for (auto& item : tree) walk_item(item, index++);
      note(index);
    } else if constexpr (requires { std::tuple_size<Tree>::value; }) {
      Index index = 0;
      std::apply([&](auto&... items) { (walk_item(items, index++), ...); }, tree);
    } else {
      static_assert(sizeof(Tree) == 0,
                    "give this type a member `void fields(auto& visit)`: see <orrery/core/tree.hpp>");
    }
  }

 private:
  template <class Item>
  void walk_item(Item& item, Index index) const {
    TreeWalk{on_tensor, on_setting, {&path, {}, index}}.walk(item);
  }
  template <class Value>
  void note(const Value& value) const {
    on_setting(std::string_view(reinterpret_cast<const char*>(&value),
                                sizeof(Value)));  // NOLINT(bugprone-sizeof-expression)
  }
  void note_text(std::string_view text) const {
    note(text.size());
    on_setting(text);
  }
};

// Calls `on_tensor(tensor, path)` for each tensor, and `on_setting(bytes)` for all else that tells two trees
// of one type apart. The tensors are const if the tree is.
template <class Tree, class OnTensor, class OnSetting>
void walk_tree(Tree& tree, OnTensor on_tensor, OnSetting on_setting) {
  // One `fields` serves readers and writers, so it is not const.
  using Leaf = std::conditional_t<std::is_const_v<Tree>, const Tensor, Tensor>;
  auto forward = [&](Leaf& leaf, const TreePath& path) { on_tensor(leaf, path); };
  TreeWalk<decltype(forward), OnSetting>{forward, on_setting}.walk(
      const_cast<std::remove_const_t<Tree>&>(tree));
}

// `visit` takes a tensor, and optionally its path.
template <class Tree, class Visit>
void for_each_tensor(Tree& tree, Visit visit) {
  const auto on_tensor = [&](auto& leaf, const TreePath& path) {
    if constexpr (std::invocable<Visit&, decltype(leaf), const TreePath&>) {
      visit(leaf, path);
    } else {
      visit(leaf);
    }
  };
  walk_tree(tree, on_tensor, [](std::string_view) {});
}

template <class Tree>
Tensors tensors_of(const Tree& tree) {
  Tensors tensors;
  for_each_tensor(tree, [&](const Tensor& leaf) { tensors.push_back(leaf); });
  return tensors;
}

// The tree with `function(tensor)` in place of each tensor.
template <class Tree, class Function>
Tree map_tensors(Tree tree, Function function) {
  for_each_tensor(tree, [&](Tensor& leaf) { leaf = function(leaf); });
  return tree;
}

// The tree with every tensor on `device`.
template <class Tree>
Tree to(Tree tree, Device device) {
  for_each_tensor(tree, [&](Tensor& leaf) { leaf = to(std::as_const(leaf), device); });
  return tree;
}

// The GPU if any tensor of the tree is there.
template <class Tree>
Device device_of(const Tree& tree) {
  Device device = Device::cpu;
  for_each_tensor(tree, [&](const Tensor& leaf) {
    if (leaf.device() != Device::cpu) device = leaf.device();
  });
  return device;
}

void require_tensor_count(std::size_t wanted, std::size_t given);

// The tree with these tensors, in the order of `tensors_of`.
template <class Tree>
Tree with_tensors(Tree tree, const Tensors& tensors) {
  std::size_t count = 0;
  for_each_tensor(tree, [&](Tensor& leaf) {
    if (count++ < tensors.size()) leaf = tensors[count - 1];
  });
  require_tensor_count(count, tensors.size());
  return tree;
}

// All the elements as one vector, and that vector cut back into the shapes and dtypes of `like`. The first
// `leading` axes, which the tensors must share, are kept.
Tensor ravel(const Tensors& tensors, int leading = 0);
Tensors unravel(const Tensors& like, const Tensor& vector, int leading = 0);

template <class Tree>
Tensor ravel(const Tree& tree, int leading = 0) {
  return ravel(tensors_of(tree), leading);
}

template <class Tree>
Tree unravel(const Tree& like, const Tensor& vector, int leading = 0) {
  return with_tensors(like, unravel(tensors_of(like), vector, leading));
}

}  // namespace orrery
