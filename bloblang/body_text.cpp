#include "bloblang/body_text.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace eddy::bloblang {
namespace {

bool calls_one_of(const syntax::node& query, std::initializer_list<std::string_view> methods) {
  return query.shape == syntax::form::method && std::ranges::count(methods, query.text) != 0;
}

/// Returns how `query` uses its child at `index`, given how `query` itself is used.
used_as use_of_child(const syntax::node& query, std::size_t index, used_as use) {
  using syntax::form;
  if (calls_one_of(query, {"hash", "encode", "compress", "decompress", "encrypt_aes", "decrypt_aes",
                           "parse_msgpack"})) {
    return index == 0 ? used_as::bytes : used_as::unchanged;
  }
  if (calls_one_of(query, {"length", "bytes"})) return used_as::unchanged;
  if (calls_one_of(query, {"or", "catch"})) return use;
  // A signature often covers a timestamp joined to the body, so joining keeps the bytes as sent.
  const bool joins =
      query.is(form::operation, "+") ||
      calls_one_of(query, {"string", "format", "join", "slice", syntax::slice_method});
  if (joins && use == used_as::bytes) return use;
  const bool computes = query.shape == form::method || query.shape == form::function ||
                        query.shape == form::operation;
  return computes ? used_as::text : use;
}

class body_uses {
 public:
  void find_holders(const std::vector<syntax::statement>& statements) {
    for (const auto& one : statements) {
      if (one.does == syntax::action::let && may_be_body(one.query)) holders_.insert(one.name);
      for (const auto& branch : one.branches) find_holders(branch.body);
    }
  }

  /// Goes backwards, so that a variable's uses are known before its assignment.
  void mark(std::vector<syntax::statement>& statements) {
    for (auto& one : statements | std::views::reverse) {
      const bool as_bytes = one.does == syntax::action::let && only_as_bytes_.contains(one.name) &&
                            only_as_bytes_[one.name];
      mark(one.query, as_bytes ? used_as::bytes : used_as::unchanged);
      for (auto& branch : one.branches) {
        mark(branch.body);
        if (branch.condition) mark(*branch.condition, used_as::text);
      }
    }
  }

  void mark(syntax::node& query, used_as use) {
    for (std::size_t index = 0; index < query.children.size(); ++index) {
      mark(query.children[index], use_of_child(query, index, use));
    }
    if (use == used_as::text && is_content(query)) query.text = syntax::text_function;
    if (query.shape != syntax::form::variable) return;
    only_as_bytes_.try_emplace(query.text, true).first->second &= use == used_as::bytes;
    if (use != used_as::text || !holders_.contains(query.text)) return;
    syntax::node converted{.shape = syntax::form::method,
                           .offset = query.offset,
                           .text = std::string{syntax::text_function},
                           .label = std::exchange(query.label, {}),
                           .height = 2};
    converted.children.push_back(std::move(query));
    query = std::move(converted);
  }

 private:
  static bool is_content(const syntax::node& query) {
    return query.is(syntax::form::function, "content") && query.children.empty();
  }

  bool may_be_body(const syntax::node& query) const {
    using syntax::form;
    if (query.shape == form::variable) return holders_.contains(query.text);
    const bool chooses = query.shape == form::conditional || query.shape == form::match ||
                         calls_one_of(query, {"or", "catch"});
    if (!chooses) return is_content(query);
    return std::ranges::any_of(query.children, [this](auto& one) { return may_be_body(one); });
  }

  /// The variables that may hold `content()` as it was sent.
  std::set<std::string> holders_;
  std::map<std::string, bool> only_as_bytes_;
};

}  // namespace

void mark_text_uses(syntax::node& query, used_as use) { body_uses{}.mark(query, use); }

void mark_text_uses(std::vector<syntax::statement>& statements) {
  body_uses uses;
  uses.find_holders(statements);
  uses.mark(statements);
}

}  // namespace eddy::bloblang
