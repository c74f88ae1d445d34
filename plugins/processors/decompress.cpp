#include "core/encoding/charset.hpp"
#include "core/encoding/content_coding.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/fields/compression.hpp"

namespace eddy::processors {
namespace {

struct decompress final : plugin::processor {
  formats::compression algorithm{};

  static void describe(plugin::spec<decompress>& spec) {
    spec.name("decompress")
        .summary(
            "Decompresses each body, up to `limits.max_body_bytes`. If the body's Content-Encoding "
            "names the same algorithm, that encoding is removed and the Content-Type is kept.");
    fields::declare_algorithm(spec, &decompress::algorithm);
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    // Always use a worker thread, because even a tiny body may expand to a large one.
    return content::convert_each(
        job, here, true, [this](const message& one, batch& out) { return expand(one, out); });
  }

  result<void> expand(const message& one, batch& out) const {
    const auto& body = *one.body();
    const auto content = one.content();
    if (!content) return fail(content.error());

    payload_builder built{one.meta};
    const bool declared = content_coding::includes(body.content_encoding, algorithm);
    auto done =
        declared ? built.append(*content)
                 : eddy::decompress(algorithm, *content,
                                    {[&](std::size_t size) { return built.reserve(size); },
                                     [&](std::string_view piece) { return built.append(piece); }});
    if (!done) return done;
    auto plain = built.finish();
    if (declared || declares_other_charset(body.content_type)) {
      plain->content_type = body.content_type;
    }
    auto& made = out.emplace_back(one);
    const auto* noted = one.meta.entry(fields::compressed_type_key);
    if (noted != nullptr && noted->source == meta_source::pipeline && body.content_type.empty()) {
      plain->content_type = noted->content.text();
      made.meta.erase(fields::compressed_type_key);
    }
    made.set_body(std::move(plain));
    made.rewritten = true;
    return {};
  }
};

}  // namespace

void add_decompress(plugin::registry& registry) { registry.add<decompress>(); }

}  // namespace eddy::processors
