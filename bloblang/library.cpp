#include "bloblang/library.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "core/base/spelling.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

// Builtins that Bento has and eddy lacks. They get their own message instead of a suggestion.
constexpr std::string_view unsupported_functions = "fake";

constexpr std::string_view unsupported_methods =
    "geoip_anonymous_ip geoip_asn geoip_city geoip_connection_type geoip_country geoip_domain "
    "geoip_enterprise geoip_isp parse_parquet";

library assemble() {
  library all;
  add_all_topics(all);
  return all;
}

}  // namespace

const library& library::standard() {
  static const library all = assemble();
  return all;
}

const builtin* library::find(std::string_view name, bool method) const {
  const auto found = std::ranges::find_if(
      builtins_, [&](const builtin& one) { return one.name == name && one.is_method() == method; });
  return found == builtins_.end() ? nullptr : &*found;
}

std::string library::explain_missing(std::string_view name, bool method) const {
  const std::string_view role = method ? "method" : "function";
  const auto unsupported = split_list(method ? unsupported_methods : unsupported_functions, ' ');
  if (std::ranges::find(unsupported, name) != unsupported.end()) {
    return fmt::format("the {} `{}` is not supported by eddy", role, name);
  }
  const auto unknown = fmt::format("unknown {} `{}`", role, name);
  if (find(name, !method) != nullptr) {
    return method ? fmt::format("{}; it is a function, called as `{}()`", unknown, name)
                  : fmt::format("{}; it is a method, called as `value.{}()`", unknown, name);
  }
  std::vector<std::string_view> candidates;
  for (const auto& one : builtins_) {
    if (one.is_method() == method && !one.has(trait::unlisted)) candidates.push_back(one.name);
  }
  const auto meant = nearest(name, candidates);
  return meant ? fmt::format("{}; did you mean `{}`?", unknown, *meant) : unknown;
}

builtin& library::function(std::string_view name, std::string_view summary) {
  return pure_function(name, summary).is(trait::impure);
}

builtin& library::pure_function(std::string_view name, std::string_view summary) {
  return method(name, type::none, summary);
}

builtin& library::method(std::string_view name, type target, std::string_view summary) {
  return builtins_.emplace_back(builtin{name, topic_, summary, target});
}

builtin& library::alias(std::string_view name) {
  auto other = builtins_.back();
  other.alias_of = std::exchange(other.name, name);
  return builtins_.emplace_back(std::move(other.is(trait::unlisted)));
}

}  // namespace eddy::bloblang
