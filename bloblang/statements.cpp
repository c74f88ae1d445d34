#include "bloblang/statements.hpp"

#include <fmt/format.h>

#include "bloblang/execution.hpp"

namespace eddy::bloblang {
namespace {

/// Builds an assignment. `store` is called with a value or `deleted()`.
template <class Store>
expression_ptr make_assignment(expression_ptr query, Store store) {
  return make_expression(
      [query = std::move(query), store = std::move(store)](const scope& where) -> outcome {
        auto assigned = query->evaluate(where);
        if (assigned.failed() || assigned.is_nothing()) return assigned;
        return store(where, std::move(assigned));
      });
}

outcome assign_within_root(const scope& where, const path& keys, outcome assigned) {
  const auto refuse = [&](std::string_view reason) {
    return mapping_error(fmt::format("cannot set `root.{}`: {}", fmt::join(keys, "."), reason));
  };
  auto& root = where.locals.root;
  if (root.is_deleted()) {
    return assigned.is_deleted() ? outcome::nothing() : refuse("root has been deleted");
  }
  auto document = root->is_null() ? value::object{} : *std::move(root);
  where.run.spend_on(document);
  if (assigned.is_deleted()) {
    erase_at(document, keys);
  } else {
    where.run.check_depth(keys.size() + assigned->depth());
    if (const auto done = set_at(document, keys, *std::move(assigned)); !done) {
      return refuse(done.error());
    }
  }
  where.run.check_limits(document);
  root = std::move(document);
  where.run.after_assigning_within(*root);
  return outcome::nothing();
}

}  // namespace

expression_ptr make_root_assignment(path keys, expression_ptr query) {
  return make_assignment(std::move(query),
                         [keys = std::move(keys)](const scope& where, outcome assigned) {
                           if (!keys.empty())
                             return assign_within_root(where, keys, std::move(assigned));
                           where.run.check_limits(*assigned);
                           where.run.before_replacing(*where.locals.root);
                           where.locals.root = std::move(assigned);
                           return outcome::nothing();
                         });
}

expression_ptr make_variable_assignment(std::size_t slot, expression_ptr query) {
  return make_assignment(std::move(query), [slot](const scope& where, outcome assigned) {
    where.locals.variables[slot] = std::move(assigned);
    return outcome::nothing();
  });
}

expression_ptr make_metadata_assignment(std::string key, expression_ptr query) {
  return make_assignment(std::move(query),
                         [key = std::move(key)](const scope& where, outcome assigned) {
                           auto& keys = where.run.output_message().meta;
                           if (assigned.is_deleted()) {
                             keys.erase(key);
                           } else {
                             keys.set(key, *std::move(assigned));
                           }
                           return outcome::nothing();
                         });
}

expression_ptr make_metadata_replacement(operand all_keys, std::vector<std::string> named,
                                         std::optional<std::vector<std::string>> removed) {
  // The query cannot see withheld keys, so its syntax decides whether they are kept.
  std::function<bool(std::string_view)> keeps = [removed =
                                                     std::move(removed)](std::string_view key) {
    return removed &&
           std::ranges::none_of(*removed, [key](const auto& one) { return same_header(one, key); });
  };
  // The query may see credentials, because `metadata::replace` keeps them marked as credentials.
  auto revealing = make_expression([query = std::move(all_keys.query)](const scope& where) {
    // Inside a `branch`, withhold the same keys from the output. Otherwise a caller's key could
    // pass for one that a service set.
    if (const auto& viewed = where.run.viewed().meta; !viewed.withheld().empty()) {
      where.run.output_message().meta.withhold_like(viewed);
    }
    const scoped_change reveal{where.run.reveals_credentials, true};
    return query->evaluate(where);
  });
  return make_assignment(
      std::move(revealing),
      [source = std::move(all_keys.description), named = std::move(named),
       keeps = std::move(keeps)](const scope& where, const outcome& keys) -> outcome {
        if (keys.present() && !keys->is_object()) return type_error("object", keys, source);
        std::vector<std::pair<std::string, value>> next;
        for (const auto& member : keys->members()) next.emplace_back(member.key(), member.content);
        auto& meta = where.run.output_message().meta;
        meta.replace(std::move(next), keeps);
        for (const auto& key : named) {
          if (const auto* content = keys->find(key)) meta.set(key, *content);
        }
        return outcome::nothing();
      });
}

expression_ptr make_choice(std::vector<guarded_block> branches) {
  return make_expression([branches = std::move(branches)](const scope& where) -> outcome {
    for (const auto& [condition, body] : branches) {
      auto holds = condition.query->evaluate(where);
      if (holds.failed()) return holds;
      if (!holds->is_bool()) return type_error("bool", holds, condition.description);
      if (holds.is_true()) return body.execute(where);
    }
    return outcome::nothing();
  });
}

}  // namespace eddy::bloblang
