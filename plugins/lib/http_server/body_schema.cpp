#include "plugins/lib/http_server/body_schema.hpp"

#include "core/base/read_file.hpp"
#include "plugins/lib/fields/config_value.hpp"

namespace eddy::config {
namespace {

bool store_schema(result<json_schema::schema> compiled, std::optional<json_schema::schema>& out,
                  const node& source, const context& ctx) {
  if (compiled) {
    for (const auto& text : compiled->warnings()) ctx.warning(source, text);
    out = std::move(*compiled);
  } else {
    ctx.error(source, compiled.error().reason());
  }
  return compiled.has_value();
}

}  // namespace

bool codec<guards::inline_schema>::read(const node& source, guards::inline_schema& out,
                                        context& ctx) {
  return store_schema(source.is_scalar() ? json_schema::schema::parse(source.text)
                                         : json_schema::schema::compile(fields::to_value(source)),
                      out, source, ctx);
}

bool codec<guards::schema_file>::read(const node& source, guards::schema_file& out, context& ctx) {
  std::string path;
  if (!config::read(source, path, ctx)) return false;
  if (constexpr std::string_view scheme = "file://"; path.starts_with(scheme)) {
    path.erase(0, scheme.size());
  }
  const auto compile = [&](const std::string& text) {
    return json_schema::schema::parse(text, json_schema::in_file(path));
  };
  return store_schema(read_file(path).and_then(compile), out, source, ctx);
}

}  // namespace eddy::config
