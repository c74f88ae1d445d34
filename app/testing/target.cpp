#include "app/testing/target.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "app/testing/test_file.hpp"
#include "core/base/text.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/value/json.hpp"
#include "plugins/builtin.hpp"

namespace eddy::app {
namespace {

using config::node;

/// A node, and its dotted path.
struct located_node {
  node* at = nullptr;
  std::string path;
};

std::vector<std::pair<std::string, node*>> steps_from(node& parent) {
  std::vector<std::pair<std::string, node*>> steps;
  steps.reserve(parent.children.size());
  for (auto& child : parent.children) {
    steps.emplace_back(parent.is_map() ? child.key : std::to_string(steps.size()), &child);
  }
  return steps;
}

void collect_labels(const located_node& here, std::map<std::string, located_node>& found) {
  if (const auto* label = here.at->find("label"); label != nullptr && !label->text.empty()) {
    found.emplace(label->text, here);
  }
  for (const auto& [step, child] : steps_from(*here.at)) {
    collect_labels({child, config::join_path(here.path, step)}, found);
  }
}

result<located_node> find_by_label(node& root, const std::string& label) {
  std::map<std::string, located_node> labelled;
  collect_labels({&root, {}}, labelled);
  // A route's name stands for its processors.
  if (auto* routes = root.find("routes")) {
    for (const auto& [index, route] : steps_from(*routes)) {
      const auto* name = route->find("name");
      auto* steps = route->find("processors");
      auto owner = "routes." + index;
      if (auto* defaults = root.find("route_defaults"); steps == nullptr && defaults != nullptr) {
        steps = defaults->find("processors");
        owner = defaults->key;
      }
      if (name == nullptr || steps == nullptr) continue;
      labelled.emplace(name->text, located_node{steps, owner + ".processors"});
    }
  }
  if (const auto found = labelled.find(label); found != labelled.end()) return found->second;
  std::vector<std::string_view> labels;
  labels.reserve(labelled.size());
  for (const auto& entry : labelled) labels.emplace_back(entry.first);
  return fail(fault::invalid,
              labels.empty() ? fmt::format("no label \"{}\"; a JSON pointer starts with /", label)
                             : config::unknown_name("label", label, labels));
}

result<located_node> find_by_pointer(node& root, std::string_view pointer) {
  // In a job file the config is under `config`, so a pointer may start with that key.
  constexpr std::string_view job_prefix = "/config/";
  if (pointer.starts_with(job_prefix)) pointer.remove_prefix(job_prefix.size());
  located_node reached{&root, {}};
  for (const auto step : split_list(pointer, '/')) {
    const auto steps = steps_from(*reached.at);
    const auto next = std::ranges::find(steps, step, &std::pair<std::string, node*>::first);
    if (next == steps.end()) {
      return fail(fault::invalid,
                  fmt::format("{} has no \"{}\"",
                              reached.path.empty() ? "the config" : reached.path, step));
    }
    reached = {next->second, config::join_path(reached.path, step)};
  }
  return reached;
}

result<located_node> find_node(node& root, const std::string& where) {
  return where.starts_with('/') ? find_by_pointer(root, where) : find_by_label(root, where);
}

/// As in `-s`, a last step of `-` adds an item to a list.
result<located_node> find_mock_node(node& root, const std::string& where) {
  if (!where.starts_with('/') || !where.ends_with("/-")) return find_node(root, where);
  auto list = find_by_pointer(root, where.substr(0, where.size() - 1));
  if (!list) return list;
  if (!list->at->is_list()) return fail(fault::invalid, "only a list can be added to with /-");
  return located_node{&list->at->children.emplace_back()};
}

/// The mock keeps the label, by which other components or the test may refer to it.
void put_mock(node mock, node& original) {
  const auto* label = original.find("label");
  if (label != nullptr && mock.is_map() && mock.find("label") == nullptr) {
    mock.children.push_back(*label);
  }
  mock.key = original.key;
  original = std::move(mock);
}

class target_reader {
 public:
  target_reader(const test_case& test, const std::filesystem::path& data_dir,
                config::diagnostics& problems)
      : test_{test}, top_{problems, &components_} {
    components_.root = &root_;
    components_.data_dir = data_dir;
  }

  bool read_mapping(const std::string& path) {
    const auto mapping = config::map_of(
        config::text_entry("mapping", "from " + json::write(path), test_.target_mapping.where));
    auto ctx = top_.child("target_mapping");
    return config::read(mapping, target.processors.emplace_back(), ctx);
  }

  bool read_processors(const std::string& file, const std::string& where, config_cache& configs) {
    auto loaded = configs.load(file, test_.environment, top_.problems());
    if (!loaded) return false;
    root_ = std::move(*loaded);
    if (!apply_mocks() || !read_pipeline_settings(file)) return false;

    const auto found = find_node(root_, where);
    if (!found) {
      const auto& written = test_.target_processors ? test_.target_processors : test_.name;
      top_.problems().error(written.where, "target_processors", found.error().summary);
      return false;
    }
    if (!found->at->is_list()) return add_processor(*found);
    bool ok = true;
    for (const auto& [index, item] : steps_from(*found->at)) {
      ok &= add_processor({item, config::join_path(found->path, index)});
    }
    return ok;
  }

  test_target target;

 private:
  bool apply_mocks() {
    bool ok = true;
    for (const auto& [where, mock] : test_.mocks) {
      if (const auto found = find_mock_node(root_, where)) {
        put_mock(mock, *found->at);
      } else {
        top_.child("mocks").error_at_key(mock, found.error().summary);
        ok = false;
      }
    }
    return ok;
  }

  template <class Field>
  bool read_if_present(const node* parent, std::string_view key, Field& out) {
    const auto* entry = parent != nullptr ? parent->find(key) : nullptr;
    return entry == nullptr || config::read_entry(*entry, out, top_);
  }

  /// Reads the top-level settings that affect processors, such as limits and caches.
  bool read_pipeline_settings(const std::filesystem::path& file) {
    auto& policy = target.policy;
    std::string strategy;
    target.pipeline_name = file.stem();
    bool ok = read_if_present(&root_, "name", target.pipeline_name);
    components_.pipeline_name = target.pipeline_name;
    ok &= read_if_present(&root_, "limits", policy.limits);
    ok &= read_if_present(&root_, "credential_names", policy.credentials.extra);
    ok &= read_if_present(&root_, "public_names", policy.credentials.exempt);
    ok &= read_if_present(&root_, "file_roots", policy.file_roots);
    ok &= read_if_present(&root_, plugin::cache::resources_key, target.caches);
    ok &= read_if_present(&root_, plugin::rate_limit::resources_key, target.rate_limits);
    ok &= read_if_present(root_.find("error_handling"), "strategy", strategy);
    policy.reject_errored = strategy != "none";
    for (const auto& cache : target.caches.plans) policy.caches[cache.id.label] = cache.prototype;
    return ok;
  }

  bool add_processor(const located_node& written) {
    auto ctx = top_.child(written.path);
    auto& plan = target.processors.emplace_back();
    // Read a resource through a reference, so the test shares the instance that other processors
    // use.
    const auto* resources = root_.find(plugin::processor::resources_key);
    const auto* label = written.at->find("label");
    const auto is_it = [&](const node& one) { return &one == written.at; };
    if (resources != nullptr && label != nullptr &&
        std::ranges::any_of(resources->children, is_it)) {
      return config::read(config::map_of(config::text_entry("resource", label->text, label->where)),
                          plan, ctx);
    }
    return config::read(*written.at, plan, ctx);
  }

  const test_case& test_;
  node root_;
  plugin::parse_state components_{builtin_plugins()};
  config::context top_;
};

}  // namespace

std::optional<node> config_cache::load(const std::string& file, const named_values& environment,
                                       config::diagnostics& problems) {
  const auto [known, is_new] = configs_.try_emplace({file, environment});
  auto& [root, found] = known->second;
  if (is_new) {
    auto own = options_;
    own.variables = [&](const std::string& name) {
      const auto set = std::ranges::find(environment, name, &named_values::value_type::first);
      return set != environment.end() ? set->second : options_.variables(name).value_or("");
    };
    root = config::load_other_file(file, own, found);
    if (root && root->is_map()) {
      std::erase_if(root->children, [](const node& one) { return one.key == "tests"; });
    }
  }
  problems.secrets()->add_all(*found.secrets());
  for (const auto& one : found.sorted()) problems.error(one.where, one.path, one.message);
  return root;
}

std::optional<test_target> read_target(const test_case& test, const std::string& test_file,
                                       config_cache& configs, const std::filesystem::path& data_dir,
                                       config::diagnostics& problems) {
  target_reader reader{test, data_dir, problems};
  if (test.target_mapping && !test.target_mapping->empty()) {
    if (!reader.read_mapping(resolve_test_path(test_file, *test.target_mapping)))
      return std::nullopt;
    return std::move(reader.target);
  }

  auto file = config_under_test(test_file);
  auto where = test.target_processors.content.value_or("/pipeline/processors");
  if (const auto mark = where.find('#'); mark != std::string::npos) {
    if (mark != 0) file = resolve_test_path(test_file, where.substr(0, mark));
    where.erase(0, mark + 1);
  }
  if (!reader.read_processors(file, where, configs)) return std::nullopt;
  return std::move(reader.target);
}

}  // namespace eddy::app
