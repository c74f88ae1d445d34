#include "core/encoding/charset.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/fields/compression.hpp"

namespace eddy::processors {
namespace {

struct compress final : plugin::processor {
  formats::compression algorithm{};
  int level = -1;

  static void describe(plugin::spec<compress>& spec) {
    spec.name("compress").summary("Compresses each body. It does not set Content-Encoding.");
    fields::declare_algorithm(spec, &compress::algorithm);
    spec.field("level", &compress::level,
               "Up to 9, or 22 for zstd. -1 is the algorithm's default.");
    spec.check("level", [](const compress& self) -> std::optional<std::string> {
      const auto checked = formats::check_level(self.algorithm, self.level);
      return checked ? std::nullopt : std::optional{checked.error().summary};
    });
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    return content::convert_each(
        job, here, takes_long(job.messages), [this](const message& one, batch& out) {
          return one.content().map([&](std::string_view bytes) {
            auto& made = out.emplace_back(one);
            record_charset(one, bytes, made.meta);
            made.set_bytes(formats::compress_quickly(algorithm, level, bytes));
          });
        });
  }

  /// Records the charset in the metadata, because compressed bytes do not reveal it.
  static void record_charset(const message& plain, std::string_view bytes, metadata& keys) {
    if (declares_other_charset(plain.content_type())) {
      keys.set(fields::compressed_type_key, value{plain.content_type()});
    } else if (const auto* sent_as = plain.rewritten ? keys.find("Content-Type") : nullptr) {
      const auto label = corrected_content_type(sent_as->text(), bytes);
      if (label != sent_as->text()) keys.set("Content-Type", value{label});
    }
  }

  /// Returns true if the work belongs on a worker thread. The threshold is low, because compressing
  /// is far slower than reading and the strongest settings are slow even to start.
  bool takes_long(const batch& messages) const {
    constexpr std::size_t brief_bytes = 8192;
    if (messages.size() != 1 || heavy(messages)) return true;
    return level > 6 || algorithm == formats::compression::bzip2 ||
           messages[0].body()->bytes.size() > brief_bytes;
  }
};

}  // namespace

void add_compress(plugin::registry& registry) { registry.add<compress>(); }

}  // namespace eddy::processors
