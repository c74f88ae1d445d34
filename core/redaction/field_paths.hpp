#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

namespace re2 {
class RE2;
}

namespace eddy::redaction {

/// Matches field names against a list such as `ssn`, `card.number` and `items.*.iban`, one name at
/// a time, so that a reader needs no tree.
///
/// A bare name matches at any depth. A path matches from the top of a document, and may leave out
/// an array's index. Letter case does not matter, and nor do underscores within a name, because
/// Protobuf's JSON and many serialisers turn `card_no` into `cardNo`.
class field_paths {
 public:
  /// The matcher's state: the next step of each path that has matched so far.
  using progress = boost::container::small_vector<std::uint32_t, 4>;

  /// Throws std::invalid_argument for a path without a name.
  void add(std::string_view path);

  /// Starts matching every path. Call it at the top of a document.
  void begin(progress& at) const;

  /// Moves into a field. Returns whether it is listed. `user[ssn]` and `user.ssn` are two steps
  /// each.
  bool enter(progress& at, std::string_view name) const;

  /// Moves into an array's item. Returns whether it is listed.
  bool enter_item(progress& at, std::size_t index) const;

  /// Lets a `*` that comes next match no step at all, because XML writes an array by repeating an
  /// element.
  void skip_wildcards(progress& at) const;

  /// Whether any step of a path has this name. For malformed documents, where a field's position is
  /// unknown.
  bool may_list(std::string_view name) const;

 private:
  struct step {
    std::string name;
    /// Set for a non-ASCII name. RE2 does the Unicode case folding.
    std::shared_ptr<const re2::RE2> unicode;
    bool last = false;

    bool accepts(std::string_view other) const;
  };

  bool advance(progress& at, std::string_view name, bool is_item) const;
  bool is_bare(std::string_view name) const;

  std::vector<step> bare_;
  /// The `filter_bit` of each name that one of `bare_` may accept.
  std::uint64_t bare_filter_ = 0;
  std::vector<step> steps_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace eddy::redaction
