#include "formats/schema/documents.hpp"

#include <algorithm>
#include <filesystem>

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/read_file.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"

namespace eddy::json_schema {
namespace {

constexpr std::string_view file_scheme = "file://";

struct address {
  std::string url;
  std::string fragment;
};

address resolve(const std::string& base, std::string_view reference) {
  const auto mark = std::min(reference.find('#'), reference.size());
  const auto fragment = reference.substr(std::min(mark + 1, reference.size()));
  address found{base, percent_decode(fragment).value_or(std::string{fragment})};
  if (mark == 0) return found;

  found.url = percent_encode(reference.substr(0, mark), "%:/?@!$&'()*+,;=[]");
  const auto start = boost::urls::parse_uri(base);
  const auto step = boost::urls::parse_uri_reference(found.url);
  if (boost::urls::url joined; start && step && boost::urls::resolve(*start, *step, joined)) {
    found.url = std::string{joined.buffer()};
  }
  return found;
}

const value* child(const value& parent, std::string_view token) {
  if (parent.is_array()) {
    const auto index = number_from<std::size_t>(token);
    return index && *index < parent.items().size() ? &parent.items()[*index] : nullptr;
  }
  std::string key;
  for (std::size_t i = 0; i < token.size(); ++i) {
    const auto pair = token.substr(i, 2);
    key += pair == "~1" ? '/' : token[i];
    if (pair == "~0" || pair == "~1") ++i;
  }
  return parent.find(key);
}

const value* at_pointer(const value* part, std::string_view pointer) {
  while (part != nullptr && !pointer.empty()) {
    const auto end = std::min(pointer.find('/', 1), pointer.size());
    part = child(*part, pointer.substr(1, end - 1));
    pointer.remove_prefix(end);
  }
  return part;
}

const value* string_member(const value& schema, std::string_view keyword) {
  const auto* found = schema.find(keyword);
  return found != nullptr && found->is_string() ? found : nullptr;
}

std::optional<draft> draft_named(std::string_view url) {
  static const std::map<std::string_view, draft> known{
      {"json-schema.org/draft-04/schema", draft::v4},
      {"json-schema.org/draft-06/schema", draft::v6},
      {"json-schema.org/draft-07/schema", draft::v7},
      {"json-schema.org/draft/2019-09/schema", draft::v2019},
      {"json-schema.org/draft/2020-12/schema", draft::v2020},
      {"json-schema.org/schema", draft::unnamed}};
  if (url.ends_with('#')) url.remove_suffix(1);
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (url.starts_with(scheme)) url.remove_prefix(scheme.size());
  }
  const auto found = known.find(url);
  return found == known.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace

origin in_file(const std::string& path) {
  const auto absolute = std::filesystem::absolute(path).lexically_normal().string();
  return {std::string{file_scheme} + percent_encode(absolute, "/"),
          [](const std::string& url) -> result<std::string> {
            if (!url.starts_with(file_scheme)) {
              return fail(
                  fault::invalid,
                  fmt::format("{} is not fetched: save it as a file, and refer to that", url));
            }
            return read_file(percent_decode(url.substr(file_scheme.size())).value_or(url));
          }};
}

documents::documents(const value& root, const origin& from) : from_{from} {
  add(root, from.url.empty() ? "inline:/schema" : from.url, draft::unnamed);
}

void documents::add(value document, const std::string& url, std::optional<draft> dialect) {
  const auto& kept = loaded_.emplace_back(std::move(document));
  by_url_.emplace(url, &kept);
  index(kept, &resources_.emplace_back(schema_resource{url, dialect}), true);
}

/// Records the ID and anchors that `schema` declares. Returns the resource that holds it.
schema_resource* documents::identify(const value& schema, schema_resource* outer) {
  auto* resource = outer;
  const auto* declared = schema.find("$schema");
  const auto dialect = declared != nullptr ? draft_named(declared->text()) : outer->dialect;
  const auto* id = string_member(schema, "$id");
  if (id == nullptr && (dialect <= draft::v7 || dialect == draft::unnamed)) {
    id = string_member(schema, "id");
  }
  const bool is_document = &schema == &loaded_.back();
  const bool reference_only = outer->dialect <= draft::v7 && schema.find("$ref") != nullptr;
  if (reference_only && !is_document) id = nullptr;
  const auto [url, anchor] = resolve(outer->url, id != nullptr ? id->text() : "");
  if (url != outer->url || dialect != outer->dialect) {
    resource = &resources_.emplace_back(schema_resource{url, dialect});
    by_url_.emplace(url, &schema);
  }
  if (!anchor.empty()) by_url_.emplace(url + '#' + anchor, &schema);
  if (const auto* name = string_member(schema, "$anchor")) {
    by_url_.emplace(fmt::format("{}#{}", url, name->text()), &schema);
  }
  if (const auto* name = string_member(schema, "$dynamicAnchor")) {
    by_url_.emplace(fmt::format("{}#{}", url, name->text()), &schema);
    resource->dynamic_anchors.emplace(name->text(), &schema);
  }
  const auto* recursive = schema.find("$recursiveAnchor");
  if (recursive != nullptr && *recursive == value{true} && (is_document || resource != outer)) {
    resource->dynamic_anchors.emplace("", &schema);
  }
  return resource;
}

void documents::index(const value& part, schema_resource* resource, bool is_schema) {
  for (const auto& item : part.items()) index(item, resource, true);
  if (!part.is_object()) return;
  if (is_schema) resource = identify(part, resource);
  resource_of_[&part] = resource;
  for (const auto& member : part.members()) {
    const auto key = is_schema ? member.key() : "";
    if (key == "enum" || key == "const" || key == "default" || key == "examples") continue;
    const bool holds_names = key == "properties" || key == "patternProperties" ||
                             key == "definitions" || key == "$defs" || key == "dependencies" ||
                             key == "dependentSchemas";
    index(member.content, resource, !holds_names);
  }
}

const schema_resource& documents::resource_of(const value& part) const {
  const auto found = resource_of_.find(&part);
  return found != resource_of_.end() ? *found->second : *resource_of_.at(&root());
}

result<const value*> documents::load(const std::string& url, const schema_resource& referrer) {
  if (const auto known = by_url_.find(url); known != by_url_.end()) return known->second;
  if (!from_.load) return fail(fault::invalid, "this schema cannot refer to other documents");
  const auto text = from_.load(url);
  if (!text) return fail(text.error());
  auto document = json::parse(*text, json::depth_ceiling);
  if (!document) return fail(fault::invalid, fmt::format("{}: {}", url, document.error().summary));
  add(std::move(*document), url, referrer.dialect);
  return &loaded_.back();
}

result<documents::target> documents::follow(const value& holder, std::string_view reference) {
  const auto& resource = resource_of(holder);
  const auto [url, fragment] = resolve(resource.url, reference);
  const auto whole = load(url, resource);
  if (!whole) return fail(whole.error());
  // A file that was loaded by its path may declare a different `$id`.
  const auto& found = resource_of(**whole);
  const auto dynamic =
      found.dynamic_anchors.contains(fragment) ? std::optional{fragment} : std::nullopt;
  if (fragment.empty() || fragment.starts_with('/')) {
    if (const auto* part = at_pointer(*whole, fragment)) return target{part, dynamic};
  } else if (const auto anchor = by_url_.find(found.url + '#' + fragment);
             anchor != by_url_.end()) {
    return target{anchor->second, dynamic};
  }
  return fail(fault::invalid, fmt::format("there is nothing at {}", reference));
}

}  // namespace eddy::json_schema
