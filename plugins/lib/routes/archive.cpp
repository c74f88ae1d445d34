#include "plugins/lib/routes/archive.hpp"

#include "core/plugin/output.hpp"

namespace eddy::routes {
namespace {

constexpr metrics::family unrecorded_refusals{
    "eddy_unarchived_refusals_total", metrics::kind::counter,
    "Requests that eddy refused, and left out of a busy or failing archive."};

struct archive_with_options : tap::archive_settings {
  static void describe(config::spec<archive_with_options>& spec) {
    spec.field("output", &archive_with_options::archive, "Where the records go.").required();
    spec.include<tap::record_options>();
  }
};

/// The main output of the tap for refusals, which were answered before they came here.
struct already_answered final : plugin::output {
  plugin::output_traits traits() const override { return {.opens_on_demand = true}; }

  future<outcome> write(delivery /*job*/, const plugin::output_host& /*here*/) override {
    co_return outcome{};
  }
};

/// Anyone can cause refusals, so their records must not take the room of real traffic.
struct refusal_gate final : plugin::output {
  static constexpr std::size_t max_in_flight = 256;

  plugin::output_plan recorder;
  /// The child of `recorder` that takes the records.
  const plugin::output_plan* archive = nullptr;
  std::size_t in_flight = 0;
  metrics::meter left_out;

  plugin::output_traits traits() const override { return {.opens_on_demand = true}; }
  std::vector<const plugin::output_plan*> children() const override { return {&recorder}; }
  void open(const plugin::output_host& here) override {
    left_out = here.meter(unrecorded_refusals);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto half_full = [](const plugin::output& one) { return one.storage_half_full(); };
    if (in_flight == max_in_flight || plugin::refusal(*archive, nullptr) ||
        plugin::any_within(*archive, half_full)) {
      left_out.add();
      co_return outcome{};
    }
    ++in_flight;
    auto sending = here.children.send(0, std::move(job));
    const auto ended = co_await sending;
    --in_flight;
    if (ended.failure) left_out.add();
    co_return outcome{};
  }
};

}  // namespace
}  // namespace eddy::routes

bool eddy::config::codec<eddy::routes::route_archive>::read(const node& source,
                                                            routes::route_archive& out,
                                                            context& ctx) {
  routes::archive_with_options fields;
  const bool has_options = source.find("output") != nullptr;
  if (const auto* option = source.find("redact"); option != nullptr && !has_options) {
    ctx.error_at_key(*option, "beside redact, put the archive's output under the key output");
    return false;
  }
  if (!(has_options ? config::read(source, fields, ctx)
                    : config::read(source, fields.archive, ctx))) {
    return false;
  }
  out.settings = fields;
  const auto path = join_path(ctx.path(), "refusals");
  routes::refusal_gate gate;
  gate.recorder = tap::wrap(
      plugin::plan_for<plugin::output>({.path = path + ".response"}, routes::already_answered{}),
      fields, path + ".tap");
  gate.archive = gate.recorder.prototype->children().back();
  out.refusals = plugin::plan_for<plugin::output>({.path = path}, std::move(gate));
  return true;
}
