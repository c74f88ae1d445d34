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

/// Where a metadata key came from. If two keys have one name, the earlier source in this list wins.
enum class meta_source : std::uint8_t { pipeline, builtin, upstream, path, header, query, cookie };

struct meta_entry {
  std::string key;
  value content;
  meta_source source = meta_source::pipeline;
  /// A credential is left out of archives and logs, and hidden from mappings that read all keys at
  /// once.
  bool credential = false;
  /// For a repeated header or query parameter: an array of all its values, in order.
  value repeats;

  /// All values of the key. A mapping reads only `content`.
  std::span<const value> values() const {
    return repeats.is_array() ? repeats.items() : std::span{&content, 1};
  }

  /// Query values and cookies become headers only when the config copies them.
  bool may_be_header() const { return source < meta_source::query; }
};

/// A message's metadata. The keys of its HTTP request are built when they are first read.
///
/// A caller cannot supply a key that the config owns (see `owned_keys`). Such a value is
/// "withheld": it is not metadata, but it stays in the request that is forwarded or archived, until
/// the pipeline removes that key.
class metadata {
 public:
  metadata() = default;
  explicit metadata(std::shared_ptr<const exchange> origin);
  /// Takes exactly these entries, which must be sorted. None are built from the request.
  metadata(std::shared_ptr<const exchange> origin, std::vector<meta_entry> entries, bool edited,
           std::vector<meta_entry> withheld = {});

  /// Null for a message made outside a pipeline.
  const exchange* origin() const { return origin_.get(); }
  const pipeline_policy& policy() const {
    return origin_ ? *origin_->policy : pipeline_policy::defaults();
  }

  budget_user user() const { return origin_ ? origin_->user : budget_user{}; }

  /// Call this before making many copies, as a split does. The copies then share one list of keys.
  /// A copy that changes a key gets its own list, which is charged to the budget for values. Under
  /// a `value_meter`, that can throw.
  void share_keys() const;

  /// Moves these keys to another exchange with the same request.
  void rebind(std::shared_ptr<const exchange> origin) { origin_ = std::move(origin); }

  const value* find(std::string_view key) const;

  /// Empty if there is no such key.
  std::span<const value> values(std::string_view key) const;

  /// Also finds withheld keys, so never use it to read a value for the config.
  const meta_entry* entry(std::string_view key) const;

  /// Sorted by key.
  std::span<const meta_entry> entries() const;
  std::span<const meta_entry> withheld() const;

  /// Sets a key for the config. Such a key is never hidden as a credential.
  void set(std::string key, value content);

  /// Sets a key that came from outside, such as an upstream's header. Its name decides whether it
  /// is a credential.
  void adopt(std::string key, value content, meta_source source, value repeats = {});

  /// Withholds the matching keys: they leave the metadata, but stay in the request.
  void withhold_if(const std::function<bool(const meta_entry&)>& unwanted);

  /// Withholds the keys that an HTTP call inside a `branch` withheld from the branch's `copy`.
  void withhold_like(const metadata& copy);

  /// Removes a key, and the request's header of that name in any letter case.
  void erase(std::string_view key);

  /// Whether the pipeline has removed this header of the request.
  bool header_removed(std::string_view name) const;

  /// Whether the pipeline has removed a header that eddy itself would add, such as Via.
  bool header_suppressed(std::string_view name) const;

  /// Whether the pipeline has set or removed any key.
  bool edited() const { return edited_; }

  /// Replaces all keys with `next`, whose keys must be distinct, as `meta = ...` does.
  ///
  /// The config names no single key here. So a value that a caller sent keeps its source, and stays
  /// a credential, even under a new key. A withheld key stays only if `keeps` returns true for it.
  void replace(std::vector<std::pair<std::string, value>> next,
               const std::function<bool(std::string_view)>& keeps = {});

  /// If not null, collects the name of each key that is written. Copies do not affect each other.
  std::shared_ptr<const std::set<std::string, std::less<>>> written;

  /// The suppressed headers as a bit mask, which is how the journal stores them.
  std::uint8_t suppressed_headers() const { return suppressed_headers_; }
  void suppress_headers(std::uint8_t bits) { suppressed_headers_ |= bits; }

 private:
  struct shared_keys;
  struct share;

  const std::vector<meta_entry>& expanded() const;
  /// Returns the list to change. `added` is the size of what the change adds.
  std::vector<meta_entry>& own_entries(std::size_t added = 0);
  void withhold_owned() const;
  void withhold(std::vector<meta_entry> more) const;
  void forget_withheld(const std::function<bool(const meta_entry&)>& unwanted);
  void note_written(std::string_view key);

  std::shared_ptr<const exchange> origin_;
  mutable std::vector<meta_entry> entries_;
  /// Null until `share_keys`.
  mutable std::shared_ptr<const share> share_;
  /// Null while no key is withheld. Copies share the list.
  mutable std::shared_ptr<const std::vector<meta_entry>> withheld_;
  mutable bool request_unread_ = false;
  bool edited_ = false;
  std::uint8_t suppressed_headers_ = 0;
};

}  // namespace eddy
