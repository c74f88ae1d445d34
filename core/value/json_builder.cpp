// The part of `json.hpp` that makes values from a tape.

#include <algorithm>
#include <span>

#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "core/value/json_tape.hpp"

namespace eddy::json {
namespace {

/// A smaller array is built at once, since deferring it would save too little.
constexpr std::size_t min_deferred_tokens = 64;

/// Returns at least the memory that the values of `source` will take.
std::size_t memory_for(const tape& source) {
  constexpr std::size_t node_bytes = 40;
  const auto containers =
      static_cast<std::size_t>(std::ranges::count_if(source.tokens, &token::is_container));
  // A long text also takes a node, which is smaller than the text.
  return (source.tokens.size() * sizeof(value)) + (containers * node_bytes) + source.text.size();
}

class tape_builder {
 public:
  tape_builder(const tape& source, parse_options options) : source_{source}, options_{options} {}

  value build(const token* at, bool may_defer) {
    switch (at->type()) {
      case token::kind::literal: {
        const char first = source_.text_of(*at).front();
        return first == 'n' ? value{} : value{first == 't'};
      }
      case token::kind::number: {
        auto number = value::numeral(source_.text_of(*at));
        return options_.keep_numerals ? std::move(number) : numeral_to_double(number);
      }
      case token::kind::array:
        return build_array(at);
      case token::kind::object:
        return build_object(at, may_defer);
      default:
        return source_.text_of(*at);
    }
  }

 private:
  value build_array(const token* array) {
    value::array items;
    items.reserve(array->count());
    const auto* end = array->next();
    for (const auto* item = array + 1; item != end; item = item->next()) {
      items.push_back(build(item, false));
    }
    return items;
  }

  value build_object(const token* object, bool may_defer) {
    const auto start = keys_.size();
    source_.sorted_keys(object, keys_);
    const auto end = keys_.size();
    value::object members;
    members.reserve(end - start);
    for (auto i = start; i != end; ++i) {
      const auto* name = keys_[i].name;
      const auto* content = name + 1;
      members.emplace_back(source_.text_of(*name), may_defer && is_worth_deferring(content)
                                                       ? defer(content)
                                                       : build(content, may_defer));
    }
    keys_.resize(start);
    return value::from_sorted(std::move(members));
  }

  static bool is_worth_deferring(const token* content) {
    if (content->type() != token::kind::array) return false;
    const auto tokens = static_cast<std::size_t>(content->next() - content);
    if (tokens < min_deferred_tokens) return false;
    // The text between its scalars is taken for its length, which empty containers could upset.
    const auto [from, to] = extent_of(content);
    return to - from >= 2 * tokens;
  }

  value defer(const token* array) const {
    auto own = source_.copy_of(array);
    const auto memory = memory_for(own);
    return value::deferred(std::move(own), memory);
  }

  const tape& source_;
  parse_options options_;
  tape::key_stack keys_;
};

result<value> parse_with(tape& scratch, std::string_view text, std::size_t max_depth,
                         parse_options options) {
  if (read_tape(utf8::without_bom(text), std::min(max_depth, depth_ceiling), scratch)) {
    return build(scratch, options);
  }
  return parse_without_tape(text, max_depth, options);
}

}  // namespace

value build(const tape& source, parse_options options) {
  return tape_builder{source, options}.build(source.tokens.data(), options.defer_arrays);
}

result<value> parse(std::string_view text, std::size_t max_depth, parse_options options) {
  thread_local tape reused;
  tape large;
  return parse_with(text.size() <= tape::small_bytes ? reused : large, text, max_depth, options);
}

}  // namespace eddy::json
