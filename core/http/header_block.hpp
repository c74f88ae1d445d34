#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace eddy {

struct header {
  std::string_view name;
  std::string_view value;
};

/// HTTP header fields, in order and with repeats, kept as the text that goes on the wire.
class header_block {
 public:
  class iterator {
   public:
    explicit iterator(std::string_view rest) : rest_{rest} { read(); }
    const header& operator*() const { return current_; }
    iterator& operator++() {
      rest_.remove_prefix(std::min(line_size_ + 2, rest_.size()));
      read();
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return rest_.empty(); }

   private:
    void read() {
      if (rest_.empty()) return;
      const auto line = rest_.substr(0, rest_.find('\r'));
      const auto name = line.substr(0, line.find(':'));
      line_size_ = line.size();
      current_ = {name, line.substr(std::min(name.size() + 2, line.size()))};
    }

    std::string_view rest_;
    std::size_t line_size_ = 0;
    header current_;
  };

  /// Adds a field without checking it. Use it only for constants, and for fields from the HTTP
  /// parser or another block. Anything else, such as a body's Content-Type, needs `add`.
  void add_trusted(std::string_view name, std::string_view value);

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
    kept.text_.reserve(text_.size());
    kept.text_.assign(wire().begin(), (*each).name.begin());
    for (++each; each != end(); ++each) {
      if (!unwanted(*each)) kept.add_trusted((*each).name, (*each).value);
    }
    *this = std::move(kept);
  }

  /// Returns the first value of the field `name`, ignoring letter case.
  std::optional<std::string_view> find(std::string_view name) const;

  iterator begin() const { return iterator{text_}; }
  std::default_sentinel_t end() const { return {}; }
  std::string_view wire() const { return text_; }

 private:
  static constexpr std::size_t punctuation = 4;  // ": " and CRLF

  std::string text_;
};

/// Whether `text` is an HTTP token, and so a valid header name or method.
bool is_token(std::string_view text);

/// Whether a server may treat two names as the same. Some servers ignore the difference between `_`
/// and `-`, as well as letter case.
bool same_header(std::string_view a, std::string_view b);

/// As `same_header`, for a name that no caller may supply. Some servers turn all punctuation into
/// `_`.
bool may_pass_for(std::string_view a, std::string_view b);

/// Turns `x-user-id` into `X-User-Id`.
std::string canonical_header_name(std::string_view name);

/// Whether a field describes one connection or a message's framing, and so is never forwarded.
bool is_hop_by_hop(std::string_view name);

/// Whether a field is a digest, which is valid only for the exact bytes that were sent.
bool is_digest_header(std::string_view name);

}  // namespace eddy
