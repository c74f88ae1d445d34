#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace eddy::archive {

/// Whether a path's segment, or an object's key, is a number, a UUID or the like, and not a word.
bool looks_like_id(std::string_view text);

/// Groups the paths that differ by an ID, under a name such as `GET /orders/{id}`.
///
/// Some IDs are words. Those show only in how many different ones there are, so a name is final
/// only once all requests have been seen: see `settle`. Memory is bounded for any paths.
class endpoint_names {
 public:
  /// Names a segment that is an ID, as `/users/{name}` does. Throws std::invalid_argument.
  void add_pattern(std::string_view pattern);

  /// Counts a request, and returns its endpoint.
  std::string name(std::string_view method, std::string_view path);

  /// Returns `by_name` under the final names. Entries that now share one are joined with `merge`.
  template <class Entry>
  std::map<std::string, Entry> settle(std::map<std::string, Entry>&& by_name) {
    std::map<std::string, Entry> settled;
    for (auto& [early, entry] : by_name) settled[final_name(early)].merge(std::move(entry));
    return settled;
  }

 private:
  struct node {
    std::size_t visits = 0;
    std::map<std::string, std::unique_ptr<node>, std::less<>> words;
    std::unique_ptr<node> any_id;
    /// Set by a pattern, and then stands for every segment that no other pattern spells out.
    std::string placeholder;

    node& id_child();
    std::string_view id_name() const {
      return placeholder.empty() ? std::string_view{"{id}"} : placeholder;
    }
  };

  std::string final_name(std::string_view early);

  node root_;
  std::size_t words_ = 0;
  std::set<std::string, std::less<>> methods_;
};

}  // namespace eddy::archive
