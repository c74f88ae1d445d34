#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"
#include "plugins/lib/http_client/key_filter.hpp"

namespace eddy::app {

/// A YAML node converted to a JSON value.
struct yaml_document {
  value content;
};

/// An optional field and its position in the file. Unlike `std::optional`, a blank field counts as
/// present, so a condition is never skipped silently.
template <class T>
struct located_field {
  std::optional<T> content;
  config::position where;

  explicit operator bool() const { return content.has_value(); }
  const T& operator*() const { return *content; }
  const T* operator->() const { return &*content; }
};

using named_documents = std::vector<std::pair<std::string, yaml_document>>;

struct test_input {
  located_field<std::string> content;
  located_field<yaml_document> json_content;
  located_field<std::string> file_content;
  named_documents metadata;

  static void describe(config::spec<test_input>& spec);
};

/// The conditions that one output message must meet.
struct test_conditions {
  located_field<bloblang::mapping> query;
  located_field<std::string> content_equals;
  located_field<http::key_pattern> content_matches;
  named_documents metadata_equals;
  located_field<yaml_document> json_equals;
  located_field<yaml_document> json_contains;
  located_field<std::string> file_equals;
  located_field<std::string> file_json_equals;
  located_field<std::string> file_json_contains;

  static void describe(config::spec<test_conditions>& spec);
};

/// One entry under `tests`, as `eddy test` runs it.
struct test_case {
  located_field<std::string> name;
  named_values environment;
  located_field<std::string> target_processors;
  located_field<std::string> target_mapping;
  std::vector<std::pair<std::string, config::node>> mocks;
  std::vector<test_input> input_batch;
  std::vector<std::vector<test_input>> input_batches;
  std::vector<std::vector<test_conditions>> output_batches;

  static void describe(config::spec<test_case>& spec);
};

}  // namespace eddy::app

namespace eddy::config {

template <>
struct codec<app::yaml_document> {
  static value_type type() { return codec<node>::type(); }
  static bool read(const node& source, app::yaml_document& out, context& ctx);
};

template <class T>
struct codec<app::located_field<T>> {
  static value_type type() { return codec<std::optional<T>>::type(); }

  static bool read(const node& source, app::located_field<T>& out, context& ctx) {
    out.where = source.where;
    return config::read(source, out.content.emplace(), ctx);
  }
};

}  // namespace eddy::config
