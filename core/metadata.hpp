#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/exchange.hpp"
#include "core/value.hpp"

namespace eddy {

/// Where a metadata key came from. Of two with one name, the earlier source wins.
enum class meta_source : std::uint8_t { pipeline, builtin, upstream, path, header, query, cookie };

struct meta_entry {
  std::string key;
  value content;
  meta_source source = meta_source::pipeline;
  /// Kept from archives and logs, and from mappings that read all keys at once.
  bool credential = false;

  /// Query values and cookies become headers only when the config copies them.
  bool may_be_header() const { return source < meta_source::query; }
};

/// A message's keys. Those of its HTTP request are worked out when first read.
class metadata {
 public:
  metadata() = default;
  explicit metadata(std::shared_ptr<const exchange> origin);
  /// Exactly these keys, which are sorted, and none of the request's.
  metadata(std::shared_ptr<const exchange> origin, std::vector<meta_entry> entries, bool edited)
      : origin_{std::move(origin)}, entries_{std::move(entries)}, edited_{edited} {}

  /// Null for a message made outside a pipeline.
  const exchange* origin() const { return origin_.get(); }
  const policy& rules() const { return origin_ ? *origin_->rules : policy::defaults(); }

  /// Moves these keys to another exchange with the same request.
  void rebind(std::shared_ptr<const exchange> origin) { origin_ = std::move(origin); }

  const value* find(std::string_view key) const;

  const meta_entry* entry(std::string_view key) const;

  /// Sorted by key.
  std::span<const meta_entry> entries() const;

  /// Sets a key that the config names, which therefore goes wherever metadata goes.
  void set(std::string key, value content);

  /// Sets a key that came from outside. It is a credential if its name says so.
  void adopt(std::string key, value content, meta_source source);

  /// Also removes the request's header of that name, whatever its letter case.
  void erase(std::string_view key);

  /// Whether the pipeline has removed the key of one of the request's headers.
  bool header_removed(std::string_view name) const;

  /// Whether the pipeline has set or removed any key.
  bool edited() const { return edited_; }

  /// Replaces all keys by `next`, whose keys are distinct. No key is named here, so a value that a
  /// caller sent keeps its source and stays a credential, under its old key or a new one.
  void replace(std::vector<std::pair<std::string, value>> next);

 private:
  std::vector<meta_entry>& expanded() const;

  std::shared_ptr<const exchange> origin_;
  mutable std::vector<meta_entry> entries_;
  mutable bool request_unread_ = false;
  bool edited_ = false;
};

}  // namespace eddy
