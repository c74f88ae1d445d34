#include "formats/protobuf.hpp"

#include <algorithm>
#include <filesystem>

#include "core/http/grpc.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/decoded_document.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/content/grpc_frames.hpp"

namespace eddy::processors {
namespace {

struct protobuf_conversion final : plugin::processor, protobuf::decode_options {
  enum class direction : std::uint8_t { to_json, from_json };
  enum class frames : std::uint8_t { none, grpc, grpc_stream };

  direction operation = direction::to_json;
  std::string type_name;
  std::vector<std::string> import_paths;
  bool discard_unknown = false;
  frames framing = frames::none;

  static void describe(plugin::spec<protobuf_conversion>& spec) {
    using self = protobuf_conversion;
    spec.name("protobuf")
        .summary("Converts between [Protobuf](schemas.md#protobuf), or gRPC messages, and JSON.")
        .unsupported({"bsr"});
    spec.field("operator", &self::operation, "Which way to convert.")
        .required()
        .options({{"to_json", direction::to_json}, {"from_json", direction::from_json}});
    spec.field("message", &self::type_name, "The message type's full name, as in `shop.Order`.")
        .required()
        .not_empty();
    spec.field(
        "import_paths", &self::import_paths,
        "Folders with the `.proto` files, and all that they import. They are read at start.");
    spec.field("discard_unknown", &self::discard_unknown,
               "Makes `from_json` leave out fields and enum names that the schema lacks.");
    spec.field("use_proto_names", &self::use_proto_names,
               "Makes `to_json` spell keys as the schema does, and not in lowerCamelCase.");
    spec.field("emit_unpopulated", &self::emit_unpopulated,
               "Makes `to_json` write fields that are not set, with their zero values.");
    spec.field(
            "framing", &self::framing,
            "With `grpc`, the Protobuf side is a gRPC body of one message. With `grpc_stream` it "
            "has any number, and the JSON is an array.")
        .options(
            {{"none", frames::none}, {"grpc", frames::grpc}, {"grpc_stream", frames::grpc_stream}});
    spec.warn("import_paths", "there is no such folder, so the pipeline will not start",
              [](const self& s) { return !s.lacks_folder(); });
    spec.check("message", [](const self& s) -> std::optional<std::string> {
      if (s.lacks_folder() || s.compiled()) return std::nullopt;
      return s.compiled().error().summary;
    });
    spec.example({.config = "{operator: to_json, message: google.protobuf.SourceContext}",
                  .input = "\n\ta/b.proto",
                  .output = R"({"fileName":"a/b.proto"})"});
  }

  void post_parse(const plugin::parse_state& /*config*/) { compiled(); }

  void open(const plugin::host& /*here*/) override {
    if (!compiled()) throw std::runtime_error{compiled().error().summary};
  }

  plugin::processor_traits traits() const override {
    return {.per_message = true, .body_only = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const bool takes_long =
        heavy(job.messages) ||
        std::ranges::any_of(job.messages, [this](const message& one) { return may_expand(one); });
    return content::convert_each(job, here, takes_long, [this](const message& one, batch& out) {
      return operation == direction::to_json
                 ? content::add_decoded(one, out, [&] { return decode(one); })
                 : encode(one, out);
    });
  }

 private:
  struct compiled_type {
    protobuf::schema files;
    protobuf::message_type type;
  };

  bool lacks_folder() const {
    return std::ranges::any_of(import_paths, [](const std::string& folder) {
      std::error_code ignored;
      return !std::filesystem::exists(folder, ignored);
    });
  }

  /// Compiles the files at the first call, which is made while the config is read.
  const result<compiled_type>& compiled() const {
    if (!compiled_) {
      compiled_ = protobuf::read_sources(import_paths)
                      .and_then(protobuf::schema::compile)
                      .and_then([this](const protobuf::schema& files) {
                        return files.find(type_name).map([&](protobuf::message_type type) {
                          return compiled_type{files, type};
                        });
                      });
    }
    return *compiled_;
  }

  /// Whether the body may hold a compressed gRPC message.
  bool may_expand(const message& one) const {
    if (operation != direction::to_json || framing == frames::none) return false;
    return framing == frames::grpc_stream || one.body()->bytes.starts_with('\1');
  }

  result<value> decode(const message& one) const {
    const auto body = one.decoded_bytes();
    if (!body) return fail(body.error());
    const auto decode_one = [&](std::string_view bytes) {
      return compiled()->type.decode(bytes, *this, one.meta.policy().limits.max_json_depth);
    };
    if (framing == frames::none) return decode_one(*body);
    content::grpc_frames rest{*body, one.meta};
    if (framing == frames::grpc) {
      auto only = rest.next().and_then(decode_one);
      if (!only || rest.done()) return only;
      return fail(fault::invalid, "the body has several gRPC messages; use framing: grpc_stream");
    }
    value::array all;
    while (!rest.done()) {
      auto next = rest.next().and_then(decode_one);
      if (!next) return next;
      all.push_back(std::move(*next));
    }
    return value{std::move(all)};
  }

  result<void> encode(const message& one, batch& out) const {
    const auto document = one.json();
    if (!document) return fail(document.error());
    const bool is_stream = framing == frames::grpc_stream;
    if (is_stream && !(*document)->is_array()) {
      return fail(fault::invalid, "framing: grpc_stream needs an array of messages");
    }
    std::string body;
    for (const auto& item : is_stream ? (*document)->items() : std::span{*document, 1}) {
      std::string bytes;
      if (auto done = compiled()->type.encode(item, discard_unknown, bytes); !done) return done;
      if (framing == frames::none) {
        body = std::move(bytes);
      } else {
        body += grpc::frame(bytes);
      }
    }
    const auto type = framing == frames::none ? "application/x-protobuf" : grpc::content_type;
    auto& made = out.emplace_back(one);
    made.set_body(make_payload(one.meta, std::move(body), std::string{type}));
    made.rewritten = true;
    return {};
  }

  mutable std::optional<result<compiled_type>> compiled_;
};

}  // namespace

void add_protobuf(plugin::registry& registry) { registry.add<protobuf_conversion>(); }

}  // namespace eddy::processors
