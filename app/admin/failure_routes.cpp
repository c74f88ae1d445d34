#include "app/admin/failure_index.hpp"
#include "app/admin/handlers.hpp"
#include "app/admin/worker.hpp"
#include "app/serve/redactor.hpp"
#include "core/base/number_text.hpp"
#include "core/encoding/utf8.hpp"
#include "core/redaction/redactor.hpp"
#include "core/value/member_of.hpp"
#include "store/damage.hpp"

namespace eddy::app {
namespace {

std::optional<std::uint64_t> group_id_in(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const auto id = number_from<std::uint64_t>(text, 16)) return id;
  throw admin_error{admin_error::bad_request, "group: expected the `id` of a group"};
}

journal_admin::selection selection_in(const value& asked) {
  journal_admin::selection chosen;
  for (const auto& id : member_of(asked, "ids").items()) chosen.ids.push_back(to_text(id));
  const auto group = group_id_in(text_member(asked, "group"));
  if (chosen.ids.empty() == !group) {
    throw admin_error{admin_error::bad_request, "give either `ids` or a `group`"};
  }
  if (!group) return chosen;
  chosen.all = true;
  chosen.passes = [id = *group](const value& row) { return failure_group::of(row).id() == id; };
  return chosen;
}

/// What the running pipelines take for secrets. An entry may come from any of them.
class entry_masker {
 public:
  explicit entry_masker(const std::vector<const deployment*>& running) {
    for (const auto* one : running) {
      std::ranges::copy(one->context->policy->credentials.extra, std::back_inserter(names_.extra));
      secrets_.push_back(one->config.secrets);
    }
  }

  value masked(value entry) const {
    entry.set("id", to_text(entry.take("id")));
    if (entry.find("content_base64") != nullptr) entry.set("damaged", true);
    entry.erase("content_base64");
    value::array messages;
    for (const auto& one : member_of(entry, "messages").items()) {
      messages.push_back(masked_message(one));
    }
    entry.set("messages", std::move(messages));
    return entry;
  }

 private:
  value masked_message(value one) const {
    constexpr std::size_t longest_body = std::size_t{256} << 10U;
    const limits bounds;
    const redaction::redactor hider{redaction::rules::none(), &names_, bounds};
    value::object keys;
    for (const auto& key : member_of(one, "metadata").members()) {
      const auto text = to_text(key.content);
      const auto shown = without_secrets(hider.header(key.key(), text).value_or(text));
      keys.emplace_back(key.name(), shown == text ? key.content : value{shown});
    }
    one.set("metadata", std::move(keys));

    const bool is_text = one.find("body") != nullptr;
    const auto* body_key = is_text ? "body" : "body_base64";
    const auto whole = one.take(body_key);
    auto length = std::min(whole.text().size(), longest_body);
    if (length < whole.text().size()) {
      while (is_text && !utf8::starts_character(whole.text()[length])) --length;
      one.set("truncated", true);
    }
    const auto kept = whole.text().substr(0, length);
    one.set(body_key, is_text
                          ? value{without_secrets(without_credentials(std::string{kept}, names_))}
                          : value::bytes(kept));
    return one;
  }

  std::string without_secrets(std::string text) const {
    for (const auto& known : secrets_) text = known->redact_traffic(text);
    return text;
  }

  credential_names names_;
  std::vector<std::shared_ptr<const config::secret_values>> secrets_;
};

class failure_calls {
 public:
  explicit failure_calls(const admin_host& host)
      : host_{host}, index_{host.runner.data_dir()}, worker_{host.runner.loop()} {}

  future<value> groups(const admin_call& call) {
    return run([this, &call] { return index_.groups(call.query("pipeline")); });
  }

  future<value> entries(const admin_call& call) {
    const auto cursor = call.query("cursor");
    const auto skip = number_from<std::size_t>(cursor.empty() ? "0" : cursor);
    if (!skip) throw admin_error{admin_error::bad_request, "cursor: expected the `next` of a page"};
    return run([this, &call, skip = *skip] {
      return index_.entries(group_id_in(call.query("group")), call.query("pipeline"), skip,
                            call.limit(50, 500));
    });
  }

  future<value> show(const admin_call& call) {
    return run([this, &call, masker = entry_masker{host_.running()}] {
      return masker.masked(index_.open().describe(call.param("id")));
    });
  }

  future<value> retry(const admin_call& call) {
    return run([this, &call] {
      const auto asked = call.json();
      return changed("retried", index_.open().retry(selection_in(asked), text_member(asked, "to")));
    });
  }

  future<value> drop(const admin_call& call) {
    return run([this, &call] {
      auto journal = index_.open();
      auto reply = changed("dropped", journal.drop(selection_in(call.json())));
      journal.erase_dropped();
      return reply;
    });
  }

 private:
  static value changed(const std::string& how, std::size_t count) {
    log::write(log::level::info, "the admin API " + how + " entries",
               {{"count", std::to_string(count)}});
    return value::object{{"count", count}};
  }

  /// Runs `work` on the worker, and gives the journal's refusals their statuses.
  template <class Function>
  future<value> run(Function work) {
    return worker_.run([work = std::move(work)] {
      try {
        return work();
      } catch (const journal_admin::unknown_entry& cause) {
        throw admin_error{admin_error::not_found, cause.what()};
      } catch (const journal_admin::refusal& cause) {
        throw admin_error{admin_error::conflict, cause.what()};
      } catch (const std::exception& cause) {
        if (!store::is_damage(cause)) throw;
        throw std::runtime_error{cause.what() + std::string{"; see `eddy journal salvage`"}};
      }
    });
  }

  const admin_host& host_;
  failure_index index_;
  admin_worker worker_;
};

}  // namespace

void add_failure_routes(admin_router& router, const admin_host& host) {
  const auto state = std::make_shared<failure_calls>(host);
  router.add("GET", "/v1/failures", std::bind_front(&failure_calls::groups, state));
  router.add("GET", "/v1/failures/entries", std::bind_front(&failure_calls::entries, state));
  router.add("GET", "/v1/failures/entries/{id}", std::bind_front(&failure_calls::show, state));
  router.add("POST", "/v1/failures/retry", std::bind_front(&failure_calls::retry, state));
  router.add("POST", "/v1/failures/drop", std::bind_front(&failure_calls::drop, state));
}

}  // namespace eddy::app
