#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/recycled.hpp"

namespace eddy {

struct header {
  std::string_view name;
  std::string_view value;
};

/// HTTP header fields, in order and with repeats, kept as the text that goes on the wire.
///
/// One allocation holds the text at its front, and the sizes of each field at its back. So a walk
/// or a lookup never has to scan the text.
class header_block {
  struct field_size {
    std::uint32_t name;
    std::uint32_t value;
  };

 public:
  class iterator {
   public:
    header operator*() const {
      const auto [name, value] = sizes_[-1];
      return {{line_, name}, {line_ + name + 2, value}};
    }
    iterator& operator++() {
      --sizes_;
      line_ += punctuation + sizes_->name + sizes_->value;
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return line_ == end_; }

   private:
    friend header_block;
    iterator(std::string_view text, const field_size* sizes)
        : line_{text.data()}, end_{text.data() + text.size()}, sizes_{sizes} {}

    const char* line_;
    const char* end_;
    /// Points just past the sizes of the current field.
    const field_size* sizes_;
  };

  header_block() = default;
  header_block(const header_block& other);
  header_block(header_block&& other) noexcept
      : storage_{std::exchange(other.storage_, nullptr)},
        capacity_{std::exchange(other.capacity_, 0)},
        text_size_{std::exchange(other.text_size_, 0)},
        count_{std::exchange(other.count_, 0)} {}
  header_block& operator=(const header_block& other) { return *this = header_block{other}; }
  header_block& operator=(header_block&& other) noexcept {
    header_block taken{std::move(other)};
    std::swap(storage_, taken.storage_);
    std::swap(capacity_, taken.capacity_);
    std::swap(text_size_, taken.text_size_);
    std::swap(count_, taken.count_);
    return *this;
  }
  ~header_block() {
    if (storage_ != nullptr) recycled::operator delete(storage_, capacity_);
  }

  /// Adds a field without checking it. Use it only for constants, and for fields from the HTTP
  /// parser or another block. Anything else, such as a body's Content-Type, needs `add`.
  void add_trusted(std::string_view name, std::string_view value);

  /// As `add_trusted`, for a name in lower case. It is stored as `canonical_header_name` has it.
  void add_capitalised(std::string_view name, std::string_view value);

  /// Adds a field from untrusted text. Control characters in the value become spaces, which
  /// prevents header injection. A field whose name is not a token is dropped.
  void add(std::string_view name, std::string_view value);

  /// Like `add`, but first removes the fields whose names match by `same_header`.
  void set(std::string_view name, std::string_view value);

  void remove(std::string_view name);

  /// Removes the fields that this block's Connection header lists as hop-by-hop.
  void remove_connection_options();

  template <class Predicate>
  void remove_if(Predicate unwanted) {
    auto each = begin();
    while (each != end() && !unwanted(*each)) ++each;
    if (each == end()) return;
    header_block kept;
    for (auto earlier = begin(); earlier.line_ != each.line_; ++earlier) {
      kept.add_trusted((*earlier).name, (*earlier).value);
    }
    for (++each; each != end(); ++each) {
      if (!unwanted(*each)) kept.add_trusted((*each).name, (*each).value);
    }
    *this = std::move(kept);
  }

  /// Returns the first value of the field `name`, ignoring letter case.
  std::optional<std::string_view> find(std::string_view name) const;

  iterator begin() const { return {wire(), sizes_end()}; }
  std::default_sentinel_t end() const { return {}; }
  bool empty() const { return count_ == 0; }
  std::string_view wire() const { return {storage_, text_size_}; }

 private:
  static constexpr std::size_t punctuation = 4;  // ": " and CRLF

  field_size* sizes_end() const { return reinterpret_cast<field_size*>(storage_ + capacity_); }
  std::size_t bytes_used() const { return text_size_ + count_ * sizeof(field_size); }
  /// Returns a copy that has room for `bytes` in all.
  header_block with_capacity(std::size_t bytes) const;

  char* storage_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t text_size_ = 0;
  std::uint32_t count_ = 0;
};

/// Whether `text` is an HTTP token, and so a valid header name or method.
bool is_token(std::string_view text);

/// Whether a server may treat two names as the same. Some servers ignore the difference between `_`
/// and `-`, as well as letter case.
bool same_header(std::string_view a, std::string_view b);

/// As `same_header`, for a name that no caller may supply. Some servers turn all punctuation into
/// `_`.
bool may_pass_for(std::string_view a, std::string_view b);

/// Returns a form of the name that is equal for two names if one `may_pass_for` the other.
std::string loose_header_name(std::string_view name);

/// Whether a field says who a proxy's client is, or what that client asked for.
bool is_forwarded_header(std::string_view name);

/// Turns `x-user-id` into `X-User-Id`.
std::string canonical_header_name(std::string_view name);

/// Whether a field describes one connection or a message's framing, and so is never forwarded.
bool is_hop_by_hop(std::string_view name);

/// Whether a field is a digest, which is valid only for the exact bytes that were sent.
bool is_digest_header(std::string_view name);

}  // namespace eddy
