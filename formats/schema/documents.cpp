#include "formats/schema/documents.hpp"

#include <algorithm>
#include <filesystem>

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <fmt/core.h>

#include "core/json.hpp"
#include "core/number_text.hpp"
#include "core/percent.hpp"
#include "core/read_file.hpp"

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

const value* identifier(const value& schema) {
  for (const auto* keyword : {"$id", "id"}) {
    if (const auto* id = schema.find(keyword); id != nullptr && id->is_string()) return id;
  }
  return nullptr;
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
  add(root, from.url.empty() ? "inline:/schema" : from.url);
}

void documents::add(value document, const std::string& url) {
  const auto& kept = loaded_.emplace_back(std::move(document));
  index(kept, &by_url_.emplace(url, &kept).first->first, true);
}

void documents::index(const value& part, const std::string* base, bool is_schema) {
  for (const auto& item : part.items()) index(item, base, true);
  if (!part.is_object()) return;
  if (const auto* id = is_schema ? identifier(part) : nullptr) {
    const auto [url, anchor] = resolve(*base, id->text());
    if (!anchor.empty()) by_url_.emplace(url + '#' + anchor, &part);
    base = &by_url_.emplace(url, &part).first->first;
  }
  bases_[&part] = base;
  for (const auto& member : part.members()) {
    const auto key = is_schema ? member.key() : "";
    if (key == "enum" || key == "const" || key == "default" || key == "examples") continue;
    const bool holds_names = key == "properties" || key == "patternProperties" ||
                             key == "definitions" || key == "$defs" || key == "dependencies";
    index(member.content, base, !holds_names);
  }
}

result<const value*> documents::resource(const std::string& url) {
  if (const auto known = by_url_.find(url); known != by_url_.end()) return known->second;
  if (!from_.load) return fail(fault::invalid, "this schema cannot refer to other documents");
  const auto text = from_.load(url);
  if (!text) return fail(text.error());
  auto document = json::parse(*text, json::depth_ceiling);
  if (!document) return fail(fault::invalid, fmt::format("{}: {}", url, document.error().summary));
  add(std::move(*document), url);
  return &loaded_.back();
}

result<const value*> documents::follow(const value& holder, std::string_view reference) {
  const auto base = bases_.find(&holder);
  const auto [url, fragment] =
      resolve(*(base != bases_.end() ? base->second : bases_.at(&root())), reference);
  auto whole = resource(url);
  if (!whole) return whole;
  if (fragment.empty() || fragment.starts_with('/')) {
    if (const auto* part = at_pointer(*whole, fragment)) return part;
  } else if (const auto anchor = by_url_.find(url + '#' + fragment); anchor != by_url_.end()) {
    return anchor->second;
  }
  return fail(fault::invalid, fmt::format("there is nothing at {}", reference));
}

}  // namespace eddy::json_schema
