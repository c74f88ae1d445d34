#pragma once

#include "bloblang/interpolation.hpp"
#include "bloblang/mapping.hpp"
#include "bloblang/mapping_check.hpp"
#include "core/config/codec.hpp"

/// Lets a config field be Bloblang, which is then compiled as the config is read.
namespace eddy::config {

/// Adds `keys` to the provenance of the component being read, if there is one.
void record_keys(const bloblang::named_keys& keys, const context& ctx);

template <class Compiled>
bool read_bloblang(const node& source, Compiled& out, context& ctx) {
  if (source.is_null()) return true;
  std::string text;
  if (!config::read(source, text, ctx)) return false;
  bloblang::named_keys keys;
  auto compiled = Compiled::compile(text, &keys);
  if (!compiled) {
    ctx.error_at(source, compiled.error().offset, std::move(compiled.error().message));
    return false;
  }
  record_keys(keys, ctx);
  out = std::move(*compiled);
  return true;
}

template <>
struct codec<bloblang::mapping> {
  static value_type type() { return {.name = "mapping", .form = shape::string}; }

  static bool read(const node& source, bloblang::mapping& out, context& ctx) {
    return read_bloblang(source, out, ctx) && bloblang::check_mapping(source, out, ctx);
  }
};

template <>
struct codec<bloblang::interpolation> {
  static value_type type() { return {.name = "interpolated string", .form = shape::string}; }

  static bool read(const node& source, bloblang::interpolation& out, context& ctx) {
    return read_bloblang(source, out, ctx);
  }

  static std::string print(const bloblang::interpolation& text, const constraints& rules) {
    return config::print(std::string{text.constant().value_or("")}, rules);
  }
};

}  // namespace eddy::config
