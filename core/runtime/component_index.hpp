#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// Finds the component that a dead letter names, in a config that may have been edited since.
///
/// A label names a component for good, but an edit can give a path to another one. So a dead letter
/// also has a fingerprint: digests of the component's config, and of all the others'.
class component_index {
 public:
  /// `sources` are the component's own, and those of an output's processors. Call it only before
  /// any message flows.
  void add(const identity& id, std::vector<std::shared_ptr<const provenance>> sources);

  /// Empty for a label, and for the path of a component that was not added.
  std::string fingerprint_of(const std::string& name);

  /// Returns the name that the component has now. It is known if only that component has changed,
  /// or if that one has not and is like no other.
  std::optional<std::string> find(const std::string& name, std::string_view fingerprint);

 private:
  struct component {
    identity id;
    std::vector<std::shared_ptr<const provenance>> sources;
    /// These are made when they are first needed.
    std::string own_digest;
    std::string others_digest;
    std::string fingerprint;
  };

  static const std::string& own_digest(component& one);
  const std::string& others_digest(component& one);
  /// Returns null unless exactly one component has this digest.
  const component* only_with(std::string_view digest);

  std::mutex mutex_;
  /// By name.
  std::map<std::string, component> components_;
};

}  // namespace eddy::plugin
