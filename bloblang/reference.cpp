#include "bloblang/reference.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "bloblang/examples.hpp"
#include "bloblang/library.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::string_view reference_introduction = R"(# Bloblang functions and methods

This page is the output of `eddy list --format bloblang`. The [guide](bloblang.md) has the language.

A method is shown after the types that it takes as its target. `string` includes bytes, and
`timestamp` includes RFC 3339 strings and seconds since 1970. An argument with `?` or a default may
be left out. A `query` is evaluated on a value that the method supplies: it is a lambda, or reads `this`.

Each example is a mapping, with the body that it makes after `#`. It runs on the first message of this batch:

| | |
|---|---|
| Bodies | `{"id":7,"tags":["new","eu"]}` and `{"id":8}` |
| Request | `POST /users/7?page=2` to `/users/{user}`, with `X-Region: eu` and `Cookie: theme=dark` |
| Caller | `192.0.2.1`, with a token whose `sub` is `ada` |
| Before it | the pipeline's first processor, an `http` labelled `lookup`, failed with "the service is down" |
| Cache | `users`, in which `7` is `ada` |
| Environment | `SECRET`, and key pairs in PEM such as `RSA_KEY` and `RSA_PUBLIC` |
)";

std::string describe_parameter(const parameter& declared) {
  const auto accepts = describe(declared.accepts);
  if (declared.variadic) return fmt::format("{}...: {}", declared.name, accepts);
  if (declared.fallback)
    return fmt::format("{}: {} = {}", declared.name, accepts, json::write(*declared.fallback));
  return fmt::format("{}{}: {}", declared.name, declared.optional ? "?" : "", accepts);
}

std::string signature_of(const builtin& one) {
  std::vector<std::string> parameters;
  std::ranges::transform(one.parameters, std::back_inserter(parameters), describe_parameter);
  const auto target = one.is_method() ? fmt::format("<{}>.", describe(one.target)) : "";
  return fmt::format("{}{}({})", target, one.name, fmt::join(parameters, ", "));
}

std::string examples_of(const builtin& one) {
  std::string text;
  for (const auto& shown : examples()) {
    if (!shown.is_for(one.name)) continue;
    text += fmt::format("{}{}\n# ", text.empty() ? "" : "\n", shown.mapping);
    for (const char next : shown.result)
      text += next == '\n' ? std::string{"\n# "} : std::string{next};
    text += '\n';
  }
  return text;
}

std::string old_names_of(const builtin& one) {
  std::string text;
  for (const auto& other : library::standard().all()) {
    if (other.alias_of == one.name)
      text += fmt::format(" Its old name, `{}`, works too.", other.name);
  }
  return text;
}

}  // namespace

std::string reference() {
  std::map<std::string_view, std::map<std::string_view, const builtin*>> topics;
  for (const auto& one : library::standard().all()) {
    if (!one.has(trait::unlisted)) topics[one.topic][one.name] = &one;
  }
  std::string contents = "\n| Topic | Names |\n|---|---|\n";
  std::string entries;
  for (const auto& [topic, builtins] : topics) {
    contents += fmt::format("| {} |", topic);
    entries += fmt::format("\n## {}\n", topic);
    for (const auto& [name, one] : builtins) {
      contents += fmt::format(" [`{0}`](#{0})", name);
      entries +=
          fmt::format("\n### `{}`\n\n`{}`\n\n{}{}\n\n```coffee\n{}```\n", name, signature_of(*one),
                      one->summary, old_names_of(*one), examples_of(*one));
    }
    contents += " |\n";
  }
  return std::string{reference_introduction} + contents + entries;
}

}  // namespace eddy::bloblang
