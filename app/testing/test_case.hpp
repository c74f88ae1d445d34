#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"
#include "plugins/lib/http_client/key_filter.hpp"

namespace eddy::app {

/// YAML, as the JSON document that it spells.
struct yaml_document {
  value content;
};

/// A field and where it is. Unlike an optional one it counts when it is blank, so that no check
/// goes missing.
template <class T>
struct stated {
  std::optional<T> content;
  config::position where;

  explicit operator bool() const { return content.has_value(); }
  const T& operator*() const { return *content; }
  const T* operator->() const { return &*content; }
};

using named_documents = std::vector<std::pair<std::string, yaml_document>>;

struct test_input {
  stated<std::string> content;
  stated<yaml_document> json_content;
  stated<std::string> file_content;
  named_documents metadata;

  static void describe(config::spec<test_input>& spec);
};

/// What must hold for one message.
struct test_conditions {
  stated<bloblang::mapping> query;
  stated<std::string> content_equals;
  stated<http::key_pattern> content_matches;
  named_documents metadata_equals;
  stated<yaml_document> json_equals;
  stated<yaml_document> json_contains;
  stated<std::string> file_equals;
  stated<std::string> file_json_equals;
  stated<std::string> file_json_contains;

  static void describe(config::spec<test_conditions>& spec);
};

struct test_case {
  stated<std::string> name;
  named_values environment;
  stated<std::string> target_processors;
  stated<std::string> target_mapping;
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
struct codec<app::stated<T>> {
  static value_type type() { return codec<std::optional<T>>::type(); }

  static bool read(const node& source, app::stated<T>& out, context& ctx) {
    out.where = source.where;
    return config::read(source, out.content.emplace(), ctx);
  }
};

}  // namespace eddy::config
