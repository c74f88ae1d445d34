#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/archive/selection.hpp"
#include "net/http/upstream_request.hpp"

namespace eddy::app {

struct planner_flags {
  std::vector<std::string> methods{"GET", "HEAD"};
  std::vector<std::string> headers;
  std::string mapping;
  bool incomplete = false;
};

struct planned_request {
  std::int64_t time;
  /// Empty if no response is to be compared with it.
  std::optional<archive::record> stored;
  /// Its target is not yet under a server's base path.
  std::shared_ptr<net::upstream_request> request;
};

/// Turns records into the requests to send, and counts those that must not be sent.
class planner {
 public:
  /// Throws std::invalid_argument, naming the flag, for a malformed value.
  explicit planner(const planner_flags& flags);

  std::optional<planned_request> plan(archive::record stored, bool keeps_record);

  /// How many records were skipped, by reason.
  const std::map<std::string, std::size_t>& skipped() const { return skipped_; }
  const problem_list& mapping_failures() const { return mapping_failures_; }

 private:
  /// Both return the reason if the record is to be skipped.
  tl::expected<archive::record, std::string> edit(const archive::record& stored);
  tl::expected<std::shared_ptr<net::upstream_request>, std::string> request_for(
      const archive::record& stored, const archive::record& edited) const;

  std::vector<std::string> methods_;
  /// An empty value removes the header.
  named_values headers_;
  std::optional<bloblang::mapping> mapping_;
  bool sends_incomplete_;
  std::shared_ptr<const payload> no_body_ = std::make_shared<payload>();
  std::map<std::string, std::size_t> skipped_;
  problem_list mapping_failures_;
};

}  // namespace eddy::app
