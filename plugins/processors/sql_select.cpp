#include "core/plugin/registry.hpp"
#include "plugins/lib/database/components.hpp"

namespace eddy::processors {
namespace {

struct sql_select final : database::statement_processor, database::select_fields {
  static void describe(plugin::spec<sql_select>& spec) {
    spec.name("sql_select")
        .summary(
            "Queries a [database](databases.md) for each message, and replaces the message with an "
            "array of the rows.");
    spec.include<database::select_fields>();
  }

  void open(const plugin::host& here) override { connect(*this, make_statement(), here); }
};

}  // namespace

void add_sql_select(plugin::registry& registry) { registry.add<sql_select>(); }

}  // namespace eddy::processors
