#include "bloblang/body_text.hpp"

#include <algorithm>

namespace eddy::bloblang {
namespace {

bool calls_one_of(const syntax::node& query, std::initializer_list<std::string_view> methods) {
  return query.shape == syntax::form::method && std::ranges::count(methods, query.text) != 0;
}

/// How `query` uses its child at `index`, when it is itself wanted as `use`.
wanted_as use_of_child(const syntax::node& query, std::size_t index, wanted_as use) {
  using syntax::form;
  if (calls_one_of(query, {"hash", "encode", "compress", "decompress", "encrypt_aes", "decrypt_aes",
                           "parse_msgpack"})) {
    return index == 0 ? wanted_as::bytes : wanted_as::it_is;
  }
  if (calls_one_of(query, {"length", "bytes"})) return wanted_as::it_is;
  if (calls_one_of(query, {"or", "catch"})) return use;
  // What is signed is often a timestamp joined to the body.
  const bool joins =
      query.is(form::operation, "+") ||
      calls_one_of(query, {"string", "format", "join", "slice", syntax::slice_method});
  if (joins && use == wanted_as::bytes) return use;
  const bool computes = query.shape == form::method || query.shape == form::function ||
                        query.shape == form::operation;
  return computes ? wanted_as::text : use;
}

}  // namespace

void read_body_as_used(syntax::node& query, wanted_as use) {
  if (use == wanted_as::text && query.is(syntax::form::function, "content") &&
      query.children.empty()) {
    query.text = syntax::text_function;
  }
  for (std::size_t index = 0; index < query.children.size(); ++index) {
    read_body_as_used(query.children[index], use_of_child(query, index, use));
  }
}

}  // namespace eddy::bloblang
