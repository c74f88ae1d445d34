#include "plugins/lib/scanning/scan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/content_coding.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/archives.hpp"

namespace eddy::scanning {
namespace {

/// Converts text from a given charset to UTF-8.
class converting_reader final : public formats::byte_reader {
 public:
  converting_reader(const std::string& charset, byte_reader& source) : source_{source} {
    auto made = make_text_decoder(charset);
    if (!made) throw formats::read_error{fault::invalid, made.error().summary};
    decoder_ = std::move(*made);
  }

 private:
  std::size_t produce(std::span<char> buffer) override {
    while (source_.have(1)) {
      const auto made = decoder_->step(source_.data(), buffer);
      source_.consume(made.taken);
      if (made.given != 0) return made.given;
      if (made.invalid || (made.taken == 0 && !source_.fill())) {
        throw formats::read_error{fault::invalid,
                                  "the text is not in the charset that is given for it"};
      }
    }
    return decoder_->step({}, buffer).given;
  }

  std::unique_ptr<decoder> decoder_;
  byte_reader& source_;
};

}  // namespace

scan::scan(descriptor_reader& source, scan_config settings, const limits& bounds, std::string name)
    : source_{source}, settings_{std::move(settings)}, bounds_{bounds}, name_{std::move(name)} {}

void scan::read_as(std::string_view content_type, std::string_view content_encoding) {
  if (declares_other_charset(content_type)) charset_ = charset_of(content_type);
  const auto& own = settings_.steps.decompress;
  // Do not decompress twice if the scanner is configured for the same coding.
  if (own && content_coding::includes(content_encoding, own->algorithm)) return;
  if (auto known = content_coding::algorithms_of(content_encoding)) codings_ = std::move(*known);
}

formats::byte_reader& scan::decoded_source() {
  if (codings_.size() > content_coding::max_layers) {
    throw formats::read_error{fault::invalid, "its Content-Encoding lists too many codings"};
  }
  formats::byte_reader* plain = &source_;
  for (; !codings_.empty() && (plain->have(2) || plain->have(1)); codings_.pop_back()) {
    const auto algorithm = content_coding::detect_format(codings_.back(), plain->data());
    plain = decoders_.emplace_back(decompressing(algorithm, *plain)).get();
  }
  return *plain;
}

bool scan::should_continue_with(const scan_config& settings, const limits& bounds) const {
  // Only `lines` can restart mid-stream to apply a new limit. Other scanners would lose a header or
  // a decoder's state.
  return settings == settings_ && (!settings.steps.lines || settings.grouped ||
                                   bounds.max_body_bytes == bounds_.max_body_bytes);
}

bool scan::in_mid_record() const {
  return !source_.data().empty() || !group_.empty() ||
         std::ranges::any_of(decoders_, [](const auto& one) { return !one->data().empty(); });
}

formats::record_limit scan::limit(std::optional<std::size_t> max_buffer_size) const {
  formats::record_limit effective{.bytes = bounds_.max_body_bytes, .depth = bounds_.max_json_depth};
  if (const auto own = max_buffer_size ? max_buffer_size : settings_.max_buffer;
      own && *own < effective.bytes) {
    effective.bytes = *own;
    effective.name = max_buffer_size ? "max_buffer_size" : "max_buffer";
  }
  return effective;
}

formats::record_reader_ptr scan::open(const scanner& step, formats::byte_reader& source) {
  if (!charset_.empty() && !step.decompress && !step.cases && !step.tar && !step.chunker) {
    const auto charset = std::exchange(charset_, {});
    auto& text =
        source.starts_with(utf8::byte_order_mark)
            ? source
            : *decoders_.emplace_back(std::make_unique<converting_reader>(charset, source));
    return skipping_bom(text, open(step, text));
  }
  if (step.lines) {
    const auto& custom = step.lines->custom_delimiter;
    return read_delimited(source, custom.empty() ? "\n" : custom, step.lines->omit_empty,
                          limit(step.lines->max_buffer_size));
  }
  if (step.csv) {
    formats::table_settings table = *step.csv;
    if (table.separator == "") table.separator.reset();
    next_row_ = 0;
    return read_table(source, std::move(table), limit());
  }
  if (step.json_documents) return read_json_documents(source, limit());
  if (step.xml_documents) return read_xml_documents(source, step.xml_documents->cast, limit());
  if (step.chunker) return read_chunks(source, step.chunker->size, limit(bounds_.max_body_bytes));
  if (step.re_match) {
    return read_from_matches(source, step.re_match->pattern, limit(step.re_match->max_buffer_size));
  }
  if (step.tar) return read_tar(source, "tar_name", limit(bounds_.max_body_bytes));
  if (step.decompress) {
    auto& plain = *decoders_.emplace_back(decompressing(step.decompress->algorithm, source));
    return open(step.decompress->into, plain);
  }
  if (step.skip_bom) return skipping_bom(source, open(step.skip_bom->into, source));
  if (!step.cases) return read_whole(source, limit(bounds_.max_body_bytes));
  for (const auto& option : *step.cases) {
    if (partial_match(name_, option.name_pattern)) return open(option.then, source);
  }
  throw formats::read_error{fault::invalid, "no case of the switch scanner matches its name"};
}

void scan::number_row(formats::record& row) {
  const auto index = (*next_row_)++;
  if (!settings_.bad_rows_in_metadata) {
    row.keys.emplace_back("csv_row", index);
    return;
  }
  row.keys.emplace_back("row_number", index + 2);
  row.keys.emplace_back("row_empty", !row.document);
  if (const auto problem = std::exchange(row.problem, std::nullopt)) {
    row.keys.emplace_back("row_parse_error", problem->summary);
    row.keys.emplace_back("row_text", std::exchange(row.bytes, {}));
    row.document = value::object{};
  }
}

std::optional<record_group> scan::next_group() {
  if (!records_) records_ = open(settings_.steps, decoded_source());
  while (auto next = records_->next()) {
    if (next_row_) number_row(*next);
    if (next->problem) next->problem->summary.insert(0, name_ + ": ");
    const bool separates = settings_.grouped && next->weight() == 0;
    if (!separates) {
      group_bytes_ += next->weight() + sizeof(message);
      group_.push_back(std::move(*next));
    }
    if (settings_.grouped && group_bytes_ > bounds_.max_buffered_bytes / 2) {
      throw formats::read_error{fault::too_large,
                                "a batch needs over half of limits.max_buffered_bytes"};
    }
    if (!group_.empty() && (separates || !settings_.grouped)) break;
  }
  group_bytes_ = 0;
  if (group_.empty()) return std::nullopt;
  return std::exchange(group_, {});
}

result<std::deque<record_group>> scan::take(const stop_signal& stop) {
  constexpr std::size_t max_groups = 1024;
  constexpr std::size_t max_bytes = std::size_t{256} << 10U;
  source_.stop = &stop;
  std::deque<record_group> groups;
  try {
    for (std::size_t bytes = 0; !ended_ && !failure_;) {
      source_.may_wait = groups.empty();
      auto next = next_group();
      ended_ = !next;
      if (ended_) break;
      for (const auto& one : groups.emplace_back(std::move(*next))) bytes += one.weight();
      if (groups.size() == max_groups || bytes >= max_bytes || !records_->resumable()) break;
    }
  } catch (const descriptor_reader::interrupted&) {
    return groups;
  } catch (const formats::read_error& problem) {
    failure_ = error{problem.kind, fmt::format("{}: {}", name_, problem.what())};
  }
  if (groups.empty() && failure_) return fail(*failure_);
  return groups;
}

batch to_messages(record_group records, const metadata& keys) {
  batch messages;
  for (auto& one : records) {
    auto& made = messages.emplace_back(std::move(one.bytes), keys);
    if (one.document) made.set_json(std::move(*one.document));
    for (auto& [key, content] : one.keys) made.meta.set(std::string{key}, std::move(content));
    if (one.problem) made.error = std::make_shared<const error>(std::move(*one.problem));
  }
  return messages;
}

}  // namespace eddy::scanning
