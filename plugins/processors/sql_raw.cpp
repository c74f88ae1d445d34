#include "core/plugin/registry.hpp"
#include "plugins/lib/database/components.hpp"

namespace eddy::processors {
namespace {

struct sql_raw final : database::statement_processor, database::raw_fields {
  bool exec_only = false;

  static void describe(plugin::spec<sql_raw>& spec) {
    spec.name("sql_raw").summary(
        "Runs a statement in a [database](databases.md) for each message, in a transaction of its "
        "own, and replaces the message with an array of the rows.");
    spec.include<database::raw_fields>();
    spec.field("exec_only", &sql_raw::exec_only, "Keeps the message, and discards any rows.");
  }

  void open(const plugin::host& here) override {
    connect(*this, {query, args_mapping, /*wants_rows=*/!exec_only, /*shares_commits=*/false},
            here);
  }
};

}  // namespace

void add_sql_raw(plugin::registry& registry) { registry.add<sql_raw>(); }

}  // namespace eddy::processors
