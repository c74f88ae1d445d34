#include <algorithm>

#include <fmt/format.h>

#include "bloblang/batch_memo.hpp"
#include "bloblang/config.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "formats/archives.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/evaluation/size_budget.hpp"

namespace eddy::processors {
namespace {

struct archiver final : plugin::processor {
  enum class packing : std::uint8_t { concatenate, lines, json_array, binary, tar, zip };

  packing format{};
  bloblang::interpolation path;

  static void describe(plugin::spec<archiver>& spec) {
    spec.name("archive").summary(
        "Joins a batch into one message, which has the metadata of the first. If any message is "
        "errored, so is the result. If the messages cannot be joined, they all stay unchanged and "
        "are marked as errored.");
    spec.field("format", &archiver::format, "How the messages are joined.")
        .options({{"concatenate", packing::concatenate},
                  {"lines", packing::lines},
                  {"json_array", packing::json_array},
                  {"binary", packing::binary},
                  {"tar", packing::tar},
                  {"zip", packing::zip}})
        .required();
    spec.field("path", &archiver::path,
               "Each file's name in a tar or zip. If empty, the message's index is used. A leading "
               "`/` is dropped, and `..` is rejected.");
    spec.example(
        {.config = "{format: json_array}", .input = R"({"id":7})", .output = R"([{"id":7}])"});
  }

  plugin::processor_traits traits() const override { return {.needs_whole_batch = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    if (messages.empty()) co_return result<void>{};
    const bool slow = format == packing::zip || is_large(messages);
    auto joined = co_await compute(here.loop, slow, [&] { return join(messages); });
    if (joined) {
      messages.assign(1, *joined);
      co_return result<void>{};
    }
    // One line in the log is enough for the whole batch.
    auto marked = messages.front();
    plugin::set_error(marked, content::attribute_fault(std::move(joined.error()), marked), here);
    for (auto& one : messages) {
      if (has_unhandled_error(one)) continue;
      one.error = marked.error;
      one.error_routed = false;
    }
    co_return result<void>{};
  }

 private:
  static bool is_large(const batch& messages) {
    if (heavy(messages)) return true;
    std::size_t total = 0;
    return std::ranges::any_of(messages, [&](const message& one) {
      return (total += one.body()->bytes.size()) > small_body_bytes;
    });
  }

  result<message> join(const batch& messages) const {
    auto joined = messages.front();
    const auto done =
        format == packing::json_array
            ? as_array(messages).map([&](value all) { joined.set_json(std::move(all)); })
            : as_bytes(messages).map([&](std::string all) { joined.set_bytes(std::move(all)); });
    if (!done) return fail(done.error());
    if (joined.heavy()) joined.body();
    joined.is_part = false;
    joined.part_headers.reset();
    for (const auto& one : messages) {
      joined.from_service |= one.from_service;
      if (one.error && (!joined.error || (joined.error_routed && !one.error_routed))) {
        joined.error = one.error;
        joined.error_routed = one.error_routed;
      }
    }
    return joined;
  }

  static result<value> as_array(const batch& messages) {
    value::array all;
    evaluation::size_budget budget{messages};
    for (const auto& one : messages) {
      const auto document = one.json();
      if (!document) return fail(document.error());
      budget.add((*document)->weight());
      if (budget.exceeded()) return fail(budget.refusal());
      all.push_back(**document);
    }
    return all;
  }

  result<std::string> as_bytes(const batch& messages) const {
    std::vector<std::string_view> parts;
    evaluation::size_budget budget{messages};
    for (const auto& one : messages) {
      const auto bytes = format == packing::lines ? one.text_or_binary() : one.content();
      if (!bytes) return fail(bytes.error());
      budget.add(bytes->size());
      if (budget.exceeded()) return fail(budget.refusal());
      parts.push_back(*bytes);
    }
    if (format == packing::binary) return formats::write_length_prefixed(parts);
    if (format == packing::lines || format == packing::concatenate) {
      return fmt::to_string(fmt::join(parts, format == packing::lines ? "\n" : ""));
    }
    return as_files(messages, parts);
  }

  result<std::string> as_files(const batch& messages,
                               std::span<const std::string_view> parts) const {
    constexpr std::size_t tar_header_and_padding = 1024;
    const auto most = messages.front().meta.policy().limits.max_buffered_bytes;
    std::size_t added_bytes = 0;
    std::vector<std::string> paths;
    const bloblang::batch_memo memo;
    for (std::size_t index = 0; index < messages.size(); ++index) {
      auto name = path.evaluate(messages, index);
      if (!name) return fail(name.error());
      added_bytes += name->size() + tar_header_and_padding;
      if (added_bytes > most) {
        return fail(
            fault::too_large,
            fmt::format("the archive is larger than limits.max_buffered_bytes ({} bytes)", most));
      }
      paths.push_back(name->empty() ? std::to_string(index) : std::move(*name));
    }
    using formats::container;
    return formats::write_archive(format == packing::zip ? container::zip : container::tar, paths,
                                  parts);
  }
};

}  // namespace

void add_archive(plugin::registry& registry) { registry.add<archiver>(); }

}  // namespace eddy::processors
