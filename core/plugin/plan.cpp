#include "core/plugin/plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/catalogue.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"

namespace eddy::config {
namespace {

bool read_label(const node& entry, std::string& label, const context& parent) {
  if (!read_entry(entry, label, parent)) return false;
  if (label.empty()) return true;
  const auto ctx = parent.child(entry.key);
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  if (label.starts_with('_') || label.find_first_not_of(allowed) != std::string::npos) {
    return ctx.mismatch(entry, "a label", "use letters, digits, - and _, and do not start with _");
  }
  const auto [earlier, fresh] = ctx.components->labels.emplace(label, entry.where);
  if (!fresh) {
    ctx.error(entry, fmt::format("the label \"{}\" is already used at line {}; give each its own",
                                 label, earlier->second.line));
  }
  return fresh;
}

template <class Kind>
class plan_reader {
 public:
  plan_reader(plugin::plan<Kind>& out, const context& ctx)
      : out_{out}, ctx_{ctx}, known_{ctx.components->plugins->all<Kind>()} {}

  bool read(const node& source) {
    if (!source.is_map()) return ctx_.mismatch(source, "a map", example());
    out_.id.path = ctx_.path();
    bool fine = true;
    std::vector<const node*> strangers;
    for (const auto& entry : source.children) {
      if (entry.key == "label") {
        fine &= read_label(entry, out_.id.label, ctx_);
      } else if (entry.key == "processors" && takes_processors) {
        fine &= read_entry(entry, out_.processors, ctx_);
      } else if (const auto* plugin = find(entry.key)) {
        fine &= read_component(entry, *plugin);
      } else {
        strangers.push_back(&entry);
      }
    }
    for (const auto* entry : strangers) report_stranger(*entry);
    if (out_.id.type.empty() && strangers.empty()) {
      ctx_.error(source, fmt::format("names no {}; {}", Kind::kind_name, example()));
      return false;
    }
    return fine && strangers.empty();
  }

 private:
  static constexpr bool takes_processors =
      std::is_same_v<Kind, plugin::input> || std::is_same_v<Kind, plugin::output>;

  const plugin::registration<Kind>* find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(known_, [&](const auto& one) { return one.declared->name == name; });
    return found == known_.end() ? nullptr : &*found;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(known_.size());
    for (const auto& one : known_) all.emplace_back(one.declared->name);
    return all;
  }

  std::string example() const {
    return fmt::format("write the {}'s name as a key, with its fields below it; {}",
                       Kind::kind_name, suggest({}, names()));
  }

  bool read_component(const node& entry, const plugin::registration<Kind>& plugin) {
    if (!out_.id.type.empty()) {
      ctx_.error_at_key(entry, fmt::format("both {} and {} are given; {}", out_.id.type, entry.key,
                                           takes_processors ? "combine them with a broker"
                                                            : "start each with its own dash"));
      return false;
    }
    out_.id.type = entry.key;
    out_.copy = plugin.copy;
    ctx_.components->places[out_.id.path] = entry.key_where;
    auto inside = ctx_.child(entry.key);
    out_.prototype = plugin.read(entry, inside);
    return out_.prototype != nullptr;
  }

  void report_stranger(const node& entry) const {
    if (out_.id.type.empty()) {
      ctx_.error_at_key(entry, unknown_name(Kind::kind_name, entry.key, names()));
      return;
    }
    const auto& fields = find(out_.id.type)->declared->fields;
    if (std::ranges::find(fields, entry.key, &field::name) != fields.end()) {
      ctx_.error_at_key(entry, fmt::format("\"{}\" is a field of {}; indent it further", entry.key,
                                           out_.id.type));
      return;
    }
    std::vector<std::string_view> beside{"label"};
    if (takes_processors) beside.emplace_back("processors");
    ctx_.error_at_key(entry, unknown_name("field", entry.key, beside));
  }

  plugin::plan<Kind>& out_;
  const context& ctx_;
  const std::vector<plugin::registration<Kind>>& known_;
};

}  // namespace

template <class Kind>
value_type codec<plugin::plan<Kind>>::type() {
  return {.name = std::string{Kind::kind_name}};
}

template <class Kind>
bool codec<plugin::plan<Kind>>::read(const node& source, plugin::plan<Kind>& out, context& ctx) {
  const bool fine = plan_reader<Kind>{out, ctx}.read(source);
  if constexpr (std::is_same_v<Kind, plugin::rate_limit>) {
    if (out.id.label.empty()) {
      if (fine) ctx.error(source, "a resource needs a label, by which components refer to it");
      return false;
    }
    ctx.components->rate_limits[out.id.label] = out.prototype;
  }
  return fine;
}

template struct codec<plugin::input_plan>;
template struct codec<plugin::processor_plan>;
template struct codec<plugin::output_plan>;
template struct codec<plugin::rate_limit_plan>;

value_type codec<plugin::rate_limit_ref>::type() { return codec<std::string>::type(); }

bool codec<plugin::rate_limit_ref>::read(const node& source, plugin::rate_limit_ref& out,
                                         context& ctx) {
  std::string label;
  if (!config::read(source, label, ctx)) return false;
  if (label.empty()) return true;
  const auto& known = ctx.components->rate_limits;
  if (const auto found = known.find(label); found != known.end()) {
    out = found->second;
    return out != nullptr;
  }
  std::vector<std::string_view> labels;
  labels.reserve(known.size());
  for (const auto& entry : known) labels.emplace_back(entry.first);
  ctx.error(source, labels.empty() ? "no such rate limit; declare it under rate_limit_resources"
                                   : unknown_name("rate limit", label, labels));
  return false;
}

}  // namespace eddy::config
