#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/plugin/route_match.hpp"

namespace eddy::actors {

/// Narrows any number of routes down to the few that could take a request, in a time that does not
/// grow with their number. Each host has a tree of path segments. All shards share it.
class route_index {
 public:
  struct candidate {
    /// Lower for a more specific host: the name itself, the longest wildcard, and last any host.
    std::uint32_t host_rank;
    /// Lower for a more specific path, then method, then headers.
    std::uint32_t precedence;
    /// The route's index in the constructor's list.
    std::uint32_t position;

    auto operator<=>(const candidate&) const = default;
  };

  /// The state of one lookup. Each shard keeps one, so that a lookup allocates nothing.
  struct lookup {
    std::vector<candidate> found;
    std::uint32_t host_rank = 0;
    std::string key;
  };

  /// The routes must outlive the index. Of two that are equally specific, the earlier one wins.
  explicit route_index(std::vector<const plugin::route_match*> routes);

  /// Returns the routes whose host and headers match `request`, and whose pattern may match `path`
  /// exactly or loosely. The most specific is first. The result is a view of `state`.
  std::span<const candidate> candidates(std::string_view path, const http_request& request,
                                        lookup& state) const;

 private:
  /// The routes that end at one node of a tree.
  struct bucket {
    std::vector<std::uint32_t> unkeyed;
    /// The routes that require a header's value, by the first such name and value.
    std::unordered_multimap<std::string, std::uint32_t> by_header;
  };
  struct node {
    std::unordered_map<std::string, std::unique_ptr<node>> by_segment;
    /// For a segment that has a parameter.
    std::unique_ptr<node> any_segment;
    /// Null where no route ends, as at most nodes.
    std::unique_ptr<bucket> ending;
    std::unique_ptr<bucket> open_ended;
  };

  void insert(node& root, std::uint32_t position);
  void visit_hosts(std::string_view path, const http_request& request, lookup& state) const;
  void visit(const node& here, std::string_view rest, const http_request& request,
             lookup& state) const;
  void collect(const bucket& routes, const http_request& request, lookup& state) const;

  std::vector<const plugin::route_match*> routes_;
  std::vector<std::uint32_t> precedence_;
  /// A wildcard's key starts with its dot.
  std::unordered_map<std::string, node> by_host_;
  std::size_t longest_host_ = 0;
  node any_host_;
};

}  // namespace eddy::actors
