#include <fmt/format.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/plugin/host.hpp"

namespace eddy::bloblang {
namespace {

outcome apply_map(call& c) {
  const auto* map = c.run().find_map(c.text(0));
  if (map == nullptr) return c.fail("there is no such map to apply", c[0]);
  return c.run().apply(*map, c.target_outcome());
}

outcome require_content(call& c) {
  if (c.text().empty() && c.items().empty() && c.members().empty()) {
    return c.fail(fmt::format("{} value is empty", type_name(c.target_outcome())));
  }
  return c.take_target();
}

template <std::string plugin::identity::* Part>
outcome read_error_source(call& c) {
  const auto& error = c.run().viewed().error;
  return error && error->source ? value{(*error->source).*Part} : value{};
}

void add_control_flow(library& to) {
  to.pure_function("deleted", "Removes the field, item, key or message that it is assigned to.")
      .runs([](call&) { return outcome::deleted(); });
  to.pure_function("nothing", "Skips the assignment.").runs([](call&) {
    return outcome::nothing();
  });
  to.method("apply", type::any, "The result of running the named `map` on the target.")
      .takes("mapping", type::text)
      .is(trait::impure, trait::constant_time)
      .runs(apply_map);
  to.method("map", type::any, "The query, with the target as its context.")
      .takes("query", type::query)
      .is(trait::unlisted, trait::constant_time)
      .runs([](call& c) { return c.evaluate_on(0, c.target(), c.target_outcome().condition()); });
  to.method("not", type::any, "The opposite of a bool.")
      .is(trait::unlisted)
      .runs([](call& c) -> outcome {
        if (!c.target().is_bool()) return c.fail_type(type::boolean, c.target_outcome());
        return !c.target().as_bool();
      });
}

void add_errors(library& to) {
  to.function("error", "Why an earlier processor failed on this message, or null.")
      .is(trait::reads_error, trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto& error = c.run().viewed().error;
        return error ? value{error->reason()} : value{};
      });
  to.function("errored", "Whether an earlier processor failed on this message.")
      .is(trait::reads_error, trait::reads_viewed)
      .runs([](call& c) -> outcome { return c.run().viewed().error != nullptr; });
  to.function("error_source_label", "The label of the processor that failed, or null if none did.")
      .is(trait::reads_error, trait::reads_viewed)
      .runs(read_error_source<&plugin::identity::label>);
  to.function("error_source_path", "The place in the config of the processor that failed, or null.")
      .is(trait::reads_error, trait::reads_viewed)
      .runs(read_error_source<&plugin::identity::path>);
  to.function("error_source_type", "The type of the processor that failed, or null.")
      .is(trait::reads_error, trait::reads_viewed)
      .runs(read_error_source<&plugin::identity::type>);
  to.function("throw", "Fails, and blames the message: a caller gets 400 and this reason.")
      .takes("why", type::text)
      .is(trait::self_contained)
      .runs([](call& c) -> outcome {
        return error{fault::invalid, "the mapping called throw()", std::string{c.text(0)}};
      });
  to.method("catch", type::lazy,
            "The fallback if the target fails. The fallback is evaluated on the error's text.")
      .takes("fallback", type::query)
      .is(trait::constant_time)
      .runs([](call& c) {
        auto tried = c.evaluate_target();
        if (!tried.failed()) return tried;
        return c.evaluate_on(0, tried.cause().reason());
      });
  to.method("or", type::lazy, "The fallback if the target is null or fails.")
      .takes("fallback", type::lazy)
      .is(trait::constant_time)
      .runs([](call& c) {
        auto tried = c.evaluate_target();
        if (!tried->is_null()) return tried;
        return c.evaluate(0);
      });
  to.method("not_null", type::any, "The target, or a failure if it is null.")
      .is(trait::constant_time)
      .runs([](call& c) -> outcome {
        if (c.target_outcome().present() && c.target().is_null()) return c.fail("value is null");
        return c.target_outcome();
      });
  to.method("not_empty", type::text | type::array | type::object,
            "The target, or a failure if it is empty.")
      .is(trait::constant_time)
      .runs(require_content);
}

}  // namespace

void add_control(library& to) {
  to.topic("Control and errors");
  add_control_flow(to);
  add_errors(to);
}

}  // namespace eddy::bloblang
