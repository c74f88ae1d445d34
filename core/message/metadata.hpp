#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/message/exchange.hpp"
#include "core/value/value.hpp"

namespace eddy {

/// Where a metadata key came from. Of two with one name, the earlier source wins.
enum class meta_source : std::uint8_t { pipeline, builtin, upstream, path, header, query, cookie };

struct meta_entry {
  std::string key;
  value content;
  meta_source source = meta_source::pipeline;
  /// Kept from archives and logs, and from mappings that read all keys at once.
  bool credential = false;
  /// For a header or a query parameter that came as a list: an array of its values, in order.
  value repeats;

  /// Each value of the key, where `content` is the one that a mapping reads.
  std::span<const value> values() const {
    return repeats.is_array() ? repeats.items() : std::span{&content, 1};
  }

  /// Query values and cookies become headers only when the config copies them.
  bool may_be_header() const { return source < meta_source::query; }
};

/// A message's keys. Those of its HTTP request are worked out when first read.
///
/// What a caller sends under one of the config's `owned_keys` is withheld. It is no metadata, but
/// stays part of the request that is forwarded or archived, until the pipeline removes that key.
class metadata {
 public:
  metadata() = default;
  explicit metadata(std::shared_ptr<const exchange> origin);
  /// Exactly these keys, which are sorted, and none of the request's.
  metadata(std::shared_ptr<const exchange> origin, std::vector<meta_entry> entries, bool edited,
           std::vector<meta_entry> withheld = {});

  /// Null for a message made outside a pipeline.
  const exchange* origin() const { return origin_.get(); }
  const pipeline_policy& policy() const {
    return origin_ ? *origin_->policy : pipeline_policy::defaults();
  }

  /// Moves these keys to another exchange with the same request.
  void rebind(std::shared_ptr<const exchange> origin) { origin_ = std::move(origin); }

  const value* find(std::string_view key) const;

  /// Empty if there is no such key.
  std::span<const value> values(std::string_view key) const;

  /// Also finds a key that is withheld, so this is no way to read a key for the config.
  const meta_entry* entry(std::string_view key) const;

  /// Sorted by key.
  std::span<const meta_entry> entries() const;
  std::span<const meta_entry> withheld() const;

  /// Sets a key that the config names, which therefore goes wherever metadata goes.
  void set(std::string key, value content);

  /// Sets a key that came from outside. It is a credential if its name says so.
  void adopt(std::string key, value content, meta_source source, value repeats = {});

  /// Takes keys out of the metadata, and leaves the request as it is.
  void withhold_if(const std::function<bool(const meta_entry&)>& unwanted);

  /// Withholds the keys that an HTTP call inside a `branch` withheld from the branch's `copy`.
  void withhold_like(const metadata& copy);

  /// Also removes the request's header of that name, whatever its letter case.
  void erase(std::string_view key);

  /// Whether the pipeline has removed the key of one of the request's headers.
  bool header_removed(std::string_view name) const;

  /// Whether the pipeline has removed, by its name, a header that eddy would add to a request.
  bool header_suppressed(std::string_view name) const;

  /// Whether the pipeline has set or removed any key.
  bool edited() const { return edited_; }

  /// Replaces all keys by `next`, whose keys are distinct. No key is named here, so a value that a
  /// caller sent keeps its source and stays a credential, under its old key or a new one.
  /// Of the withheld keys, only those for which `keeps` is true stay.
  void replace(std::vector<std::pair<std::string, value>> next,
               const std::function<bool(std::string_view)>& keeps = {});

  /// While it is not null, whatever writes one key adds it here. Each copy has its own.
  std::shared_ptr<const std::set<std::string, std::less<>>> written;

  /// A bit for each header that is suppressed, as the journal stores them.
  std::uint8_t suppressed_headers() const { return suppressed_headers_; }
  void suppress_headers(std::uint8_t bits) { suppressed_headers_ |= bits; }

 private:
  std::vector<meta_entry>& expanded() const;
  void withhold_owned() const;
  void withhold(std::vector<meta_entry> more) const;
  void forget_withheld(const std::function<bool(const meta_entry&)>& unwanted);
  void note_written(std::string_view key);

  std::shared_ptr<const exchange> origin_;
  mutable std::vector<meta_entry> entries_;
  /// Null while there are none. Copies share them.
  mutable std::shared_ptr<const std::vector<meta_entry>> withheld_;
  mutable bool request_unread_ = false;
  bool edited_ = false;
  std::uint8_t suppressed_headers_ = 0;
};

}  // namespace eddy
