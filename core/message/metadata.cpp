#include "core/message/metadata.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "core/base/text.hpp"

namespace eddy {
namespace {

template <class Entries>
auto lower_bound(Entries& entries, std::string_view key) {
  return std::ranges::lower_bound(entries, key, std::less<>{}, &meta_entry::key);
}

const meta_entry* find_in(std::span<const meta_entry> entries, std::string_view key) {
  const auto found = lower_bound(entries, key);
  return found != entries.end() && found->key == key ? &*found : nullptr;
}

void put(std::vector<meta_entry>& entries, meta_entry entry) {
  const auto place = lower_bound(entries, entry.key);
  if (place != entries.end() && place->key == entry.key) {
    *place = std::move(entry);
  } else {
    entries.insert(place, std::move(entry));
  }
}

/// Keys that pipelines rely on, which a caller must not be able to forge.
bool is_reserved(std::string_view key) {
  const auto starts_with = [key](std::string_view prefix) {
    return equal_ignoring_case(key.substr(0, prefix.size()), prefix);
  };
  return starts_with("http_server_") || starts_with("kafka_") || starts_with("eddy_") ||
         equal_ignoring_case(key, "http_status_code") || equal_ignoring_case(key, "fallback_error");
}

/// The bit for a header that eddy adds to requests, or zero for any other. The journal stores these
/// bits, so their order is fixed.
unsigned added_header_bit(std::string_view name) {
  constexpr std::array names{
      "Via",          "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Host",
      "X-Request-Id", "User-Agent"};
  const auto* found =
      std::ranges::find_if(names, [name](auto one) { return same_header(name, one); });
  return found == names.end() ? 0 : 1U << static_cast<unsigned>(found - names.begin());
}

/// Whether a caller has supplied a key that the config owns.
bool is_owned_by_config(const meta_entry& entry, const owned_keys& owned) {
  const bool is_header = entry.source == meta_source::header;
  if (!is_header && entry.may_be_header()) return false;
  return (is_header ? owned.headers : owned.set).contains(entry.key) ||
         owned.is_extracted(entry.key);
}

/// A withheld entry keeps only its name, since the request has the value. A copy of the value would
/// be stored even after the pipeline had replaced it.
meta_entry without_value(meta_entry entry) {
  entry.content = entry.repeats = nullptr;
  return entry;
}

/// Removes the entries that match, and returns them. Both lists keep their order.
template <class Predicate>
std::vector<meta_entry> take_if(std::vector<meta_entry>& entries, const Predicate& matches) {
  std::vector<meta_entry> taken;
  std::ranges::copy_if(entries, std::back_inserter(taken), std::cref(matches));
  if (!taken.empty()) std::erase_if(entries, std::cref(matches));
  return taken;
}

/// Appends a request's keys, those that take precedence first.
void append_request(std::vector<meta_entry>& entries, const http_request& request,
                    const credential_names& credentials) {
  const auto builtin = [&](const char* key, std::string_view text) {
    entries.push_back({key, text, meta_source::builtin, credentials.listed(key)});
  };
  const auto from_caller = [&](std::string key, std::string_view text, meta_source source) {
    if (is_reserved(key)) return;
    const bool credential = source == meta_source::cookie || credentials.found_in(key, text);
    entries.push_back({std::move(key), text, source, credential});
  };
  constexpr std::size_t usual_count = 12;
  entries.reserve(entries.size() + usual_count);

  builtin("http_server_remote_ip", request.remote_ip);
  builtin("http_server_request_path", request.path);
  entries.back().credential |= credentials.found_in(request.path_params);
  builtin("http_server_user_agent", request.headers.find("User-Agent").value_or(""));
  builtin("http_server_verb", request.method);
  if (const auto& tls = request.tls) {
    builtin("http_server_tls_cipher_suite", tls->cipher_suite);
    builtin("http_server_tls_version", tls->version);
    if (!tls->subject.empty()) builtin("http_server_tls_subject", tls->subject);
  }
  for (const auto& [key, text] : request.path_params) from_caller(key, text, meta_source::path);
  for (const auto& field : request.headers) {
    auto key = canonical_header_name(field.name);
    if (key == "Host" || key == "Transfer-Encoding") continue;
    from_caller(std::move(key), field.value, meta_source::header);
  }
  for (const auto& [key, text] : request.query_params()) from_caller(key, text, meta_source::query);
  for (const auto& [key, text] : request.cookies()) from_caller(key, text, meta_source::cookie);
}

/// Keeps the value of a later entry with the same key, if it repeats a header or a query parameter.
void add_repeat(meta_entry& first, const meta_entry& later) {
  if (later.source != first.source) return;
  if (first.source != meta_source::header && first.source != meta_source::query) return;
  if (first.repeats.is_null()) first.repeats = value::array{first.content};
  first.repeats.push_back(later.content);
  first.credential |= later.credential;
}

/// Returns one entry for each key, sorted. Entries are slow to move, so it sorts pointers.
std::vector<meta_entry> one_for_each_key(std::vector<meta_entry>& entries) {
  std::vector<meta_entry*> order(entries.size());
  std::iota(order.begin(), order.end(), entries.data());
  std::ranges::sort(order, [](const meta_entry* a, const meta_entry* b) {
    const auto by_key = a->key <=> b->key;
    return by_key == 0 ? a < b : by_key < 0;
  });
  std::vector<meta_entry> kept;
  kept.reserve(entries.size());
  for (auto* one : order) {
    if (kept.empty() || kept.back().key != one->key) {
      kept.push_back(std::move(*one));
    } else {
      add_repeat(kept.back(), *one);
    }
  }
  return kept;
}

/// The memory of one entry in a copied list. Values are shared between the copies.
std::size_t copy_size(std::string_view key) {
  return sizeof(meta_entry) + (key.size() > std::string{}.capacity() ? key.size() + 1 : 0);
}

std::size_t size_of_new(std::string_view key, const value& content) {
  return copy_size(key) + content.weight();
}

}  // namespace

/// The keys that the messages of one split have in common.
struct metadata::shared_keys {
  std::vector<meta_entry> entries;
  std::size_t bytes_a_copy = 0;
  /// The bytes of all the lists that these messages have of their own.
  usage_counter copies;
};

/// One message's hold on `shared_keys`.
struct metadata::share {
  std::shared_ptr<shared_keys> common;
  /// Whether the message has its own list in `entries_`.
  bool copied = false;
  usage_counter::reservation among_copies;
  fair_budget::reservation memory;
};

metadata::metadata(std::shared_ptr<const exchange> origin)
    : origin_{std::move(origin)}, request_unread_{origin_ && origin_->request} {}

metadata::metadata(std::shared_ptr<const exchange> origin, std::vector<meta_entry> entries,
                   bool edited, std::vector<meta_entry> withheld)
    : origin_{std::move(origin)}, entries_{std::move(entries)}, edited_{edited} {
  withhold(std::move(withheld));
  // The entries may have been stored under a config that owned fewer keys.
  if (origin_ && origin_->request) withhold_owned();
}

void metadata::withhold_owned() const {
  const auto& owned = policy().owned;
  if (owned.set.empty() && owned.extracted.empty()) return;
  withhold(
      take_if(entries_, [&](const meta_entry& entry) { return is_owned_by_config(entry, owned); }));
}

void metadata::withhold(std::vector<meta_entry> more) const {
  if (more.empty()) return;
  auto all = withheld_ ? *withheld_ : std::vector<meta_entry>{};
  for (auto& one : more) put(all, without_value(std::move(one)));
  withheld_ = std::make_shared<decltype(all)>(std::move(all));
}

void metadata::forget_withheld(const std::function<bool(const meta_entry&)>& unwanted) {
  auto kept = *withheld_;
  std::erase_if(kept, unwanted);
  withheld_ = std::make_shared<decltype(kept)>(std::move(kept));
}

void metadata::share_keys() const {
  if (share_ && !share_->copied) return;
  expanded();
  auto next = std::make_shared<share>(share{.common = std::make_shared<shared_keys>()});
  for (const auto& one : entries_) next->common->bytes_a_copy += copy_size(one.key);
  next->common->entries = std::exchange(entries_, {});
  share_ = std::move(next);
}

std::vector<meta_entry>& metadata::own_entries(std::size_t added) {
  if (!share_ || (share_->copied && added == 0)) return entries_;
  const auto common = share_->common;
  const auto bytes = added + (share_->copied ? share_->memory.amount() : common->bytes_a_copy);
  const auto size = memory_size(max_value_memory(policy().limits));
  auto next = std::make_shared<share>(share{common, true, common->copies.take(bytes)});
  next->memory = fair_budget::reservation{policy().memory->values, user()};
  // The rules are those of `value_meter`, with all messages of the split as one request.
  const auto all_copies = common->copies.used();
  const bool may_throw = value_meter::active();
  const bool caller_waits = origin_ && origin_->caller_waits();
  if (!may_throw || (!caller_waits && all_copies <= size.limit)) {
    next->memory.grow(bytes, size);
  } else if (all_copies > size.limit || !next->memory.try_grow(bytes, size)) {
    throw value_meter::over_budget{value_meter::refusal(all_copies, size.limit)};
  }
  if (!share_->copied) entries_ = common->entries;
  // A vector that grew by itself would take twice what was charged.
  entries_.reserve(entries_.size() + 1);
  share_ = std::move(next);
  return entries_;
}

const std::vector<meta_entry>& metadata::expanded() const {
  if (share_ && !share_->copied) return share_->common->entries;
  if (request_unread_) {
    // Works on a copy, since a mapping's memory limit may throw part of the way through.
    auto all = entries_;
    append_request(all, *origin_->request, policy().credentials);
    entries_ = one_for_each_key(all);
    request_unread_ = false;
    withhold_owned();
  }
  return entries_;
}

const value* metadata::find(std::string_view key) const {
  const auto* found = find_in(expanded(), key);
  return found != nullptr ? &found->content : nullptr;
}

std::span<const value> metadata::values(std::string_view key) const {
  const auto* found = find_in(expanded(), key);
  return found != nullptr ? found->values() : std::span<const value>{};
}

const meta_entry* metadata::entry(std::string_view key) const {
  const auto* found = find_in(expanded(), key);
  return found != nullptr ? found : find_in(withheld(), key);
}

std::span<const meta_entry> metadata::entries() const { return expanded(); }

std::span<const meta_entry> metadata::withheld() const {
  expanded();
  return withheld_ ? *withheld_ : std::span<const meta_entry>{};
}

void metadata::note_written(std::string_view key) {
  if (!written || written->contains(key)) return;
  auto more = *written;
  more.emplace(key);
  written = std::make_shared<const decltype(more)>(std::move(more));
}

// `set` and `adopt` need not build the request's keys, since a key set here outranks those.
void metadata::set(std::string key, value content) {
  edited_ = true;
  note_written(key);
  auto& entries = own_entries(share_ ? size_of_new(key, content) : 0);
  put(entries, {std::move(key), std::move(content)});
}

void metadata::adopt(std::string key, value content, meta_source source, value repeats) {
  const bool outside = source != meta_source::builtin;
  if (outside && is_reserved(key)) return;
  const bool credential = source == meta_source::upstream
                              ? policy().credentials.found_in(key, content.text())
                              : outside && policy().credentials.contains(key);
  note_written(key);
  auto& entries = own_entries(share_ ? size_of_new(key, content) : 0);
  put(entries, {std::move(key), std::move(content), source, credential, std::move(repeats)});
}

void metadata::withhold_if(const std::function<bool(const meta_entry&)>& unwanted) {
  if (std::ranges::none_of(expanded(), std::cref(unwanted))) return;
  auto taken = take_if(own_entries(), unwanted);
  const auto is_ours = [](const meta_entry& one) { return one.source < meta_source::path; };
  for (const auto& one : take_if(taken, is_ours)) note_written(one.key);
  withhold(std::move(taken));
}

void metadata::withhold_like(const metadata& copy) {
  withhold_if([&](const meta_entry& one) {
    return one.source >= meta_source::header && copy.find(one.key) == nullptr &&
           copy.entry(one.key) != nullptr;
  });
}

void metadata::erase(std::string_view key) {
  edited_ = true;
  note_written(key);
  suppress_headers(static_cast<std::uint8_t>(added_header_bit(key)));
  const auto is_named = [key](const meta_entry& one) {
    return one.source == meta_source::header ? same_header(one.key, key) : one.key == key;
  };
  if (std::ranges::any_of(expanded(), is_named)) std::erase_if(own_entries(), is_named);
  if (withheld_) forget_withheld(is_named);
}

bool metadata::header_suppressed(std::string_view name) const {
  return suppressed_headers_ != 0 && (suppressed_headers_ & added_header_bit(name)) != 0;
}

bool metadata::header_removed(std::string_view name) const {
  const auto* kept = entry(canonical_header_name(name));
  return kept != nullptr ? !kept->may_be_header() : !is_reserved(name);
}

void metadata::replace(std::vector<std::pair<std::string, value>> next,
                       const std::function<bool(std::string_view)>& keeps) {
  // Maps each credential or caller's value to its old entry, so that it is recognised under a new
  // key.
  std::unordered_map<std::string_view, const meta_entry*> guarded;
  for (const auto& old : expanded()) {
    if (old.content.text().empty()) continue;
    if (old.credential) guarded[old.content.text()] = &old;
    if (!old.may_be_header()) guarded.try_emplace(old.content.text(), &old);
  }

  std::vector<meta_entry> replaced;
  replaced.reserve(next.size());
  std::size_t added = 0;
  for (auto& [key, content] : next) {
    meta_entry entry{std::move(key), std::move(content)};
    const auto* earlier = find_in(expanded(), entry.key);
    const bool untouched = earlier != nullptr && earlier->content == entry.content;
    if (untouched) entry.repeats = earlier->repeats;
    if (!untouched) added += size_of_new(entry.key, entry.content);
    if (const auto moved = guarded.find(entry.content.text());
        !untouched && moved != guarded.end()) {
      earlier = moved->second;
    }
    if (earlier != nullptr && (earlier->credential || earlier->content == entry.content)) {
      entry.source = earlier->source;
      entry.credential = earlier->credential;
    }
    // The config has set this key, even if the caller sent the same text under another name.
    if (is_owned_by_config(entry, policy().owned) && !untouched)
      entry.source = meta_source::pipeline;
    if (!untouched && policy().credentials.contains(entry.key)) entry.credential = true;
    replaced.push_back(std::move(entry));
  }
  std::ranges::sort(replaced, {}, &meta_entry::key);
  own_entries(added) = std::move(replaced);
  if (withheld_) forget_withheld([&](const meta_entry& one) { return !keeps || !keeps(one.key); });
  edited_ = true;
}

}  // namespace eddy
