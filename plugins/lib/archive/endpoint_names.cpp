#include "plugins/lib/archive/endpoint_names.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "core/base/text.hpp"

namespace eddy::archive {
namespace {

constexpr std::size_t max_methods = 32;
constexpr std::size_t max_segments = 12;
constexpr std::size_t max_words = 20'000;
constexpr std::size_t max_words_in_one_place = 1000;
/// With more different words than this in one place, the rare ones count as IDs.
constexpr std::size_t many_words = 100;

}  // namespace

bool looks_like_id(std::string_view text) {
  const auto digits = std::ranges::count_if(text, is_digit);
  const bool has_letters =
      std::ranges::any_of(text, [](char c) { return ascii_lower(c) != ascii_upper(c); });
  const auto stem = text.substr(0, text.find('.'));
  if (!stem.empty() && std::ranges::all_of(stem, is_digit)) return true;
  // This spares `v2`, `oauth2` and `sha256`.
  return (digits != 0 && !has_letters) || digits >= 4 || (digits >= 2 && text.size() >= 8) ||
         text.size() > 64 || text.find_first_of("@*") != std::string_view::npos;
}

endpoint_names::node& endpoint_names::node::id_child() {
  if (!any_id) any_id = std::make_unique<node>();
  return *any_id;
}

void endpoint_names::add_pattern(std::string_view pattern) {
  if (!pattern.starts_with('/'))
    throw std::invalid_argument{"write an endpoint as '/users/{name}'"};
  auto* at = &root_;
  for (const auto segment : split_list(pattern, '/')) {
    if (segment.starts_with('{') || segment.starts_with(':') || segment == "*") {
      at->placeholder = segment;
      at = &at->id_child();
    } else {
      at =
          at->words.try_emplace(std::string{segment}, std::make_unique<node>()).first->second.get();
    }
  }
}

std::string endpoint_names::name(std::string_view method, std::string_view path) {
  if (methods_.size() < max_methods && !methods_.contains(method)) methods_.emplace(method);
  auto text = concatenate({methods_.contains(method) ? method : "OTHER", " "});
  const auto segments = split_list(path, '/');
  auto* at = &root_;
  for (const auto segment : std::span{segments}.first(std::min(segments.size(), max_segments))) {
    ++at->visits;
    auto word = at->words.find(segment);
    if (word == at->words.end() && at->placeholder.empty() && !looks_like_id(segment) &&
        at->words.size() < max_words_in_one_place && words_ < max_words) {
      word = at->words.emplace(segment, std::make_unique<node>()).first;
      ++words_;
    }
    const bool is_word = word != at->words.end();
    text.append("/").append(is_word ? segment : at->id_name());
    at = is_word ? word->second.get() : &at->id_child();
  }
  ++at->visits;
  if (segments.size() > max_segments) text += "/...";
  return segments.empty() ? text + '/' : text;
}

std::string endpoint_names::final_name(std::string_view early) {
  const auto path = early.find(" /");
  std::string text{early.substr(0, path + 1)};
  const auto segments = split_list(early.substr(path + 1), '/');
  const auto* at = &root_;
  for (const auto segment : segments) {
    const node* next = nullptr;
    bool is_rare = false;
    if (at != nullptr) {
      const auto word = at->words.find(segment);
      next = word != at->words.end() ? word->second.get() : at->any_id.get();
      is_rare = word != at->words.end() && at->words.size() > many_words &&
                next->visits * many_words < 2 * at->visits;
    }
    text.append("/").append(is_rare ? at->id_name() : segment);
    at = next;
  }
  return segments.empty() ? text + '/' : text;
}

}  // namespace eddy::archive
