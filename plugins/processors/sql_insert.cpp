#include "core/plugin/registry.hpp"
#include "plugins/lib/database/components.hpp"

namespace eddy::processors {
namespace {

struct sql_insert final : database::statement_processor, database::insert_fields {
  static void describe(plugin::spec<sql_insert>& spec) {
    spec.name("sql_insert")
        .summary(
            "Inserts a row into a [database](databases.md) for each message, and passes the "
            "message on after the commit.");
    spec.include<database::insert_fields>();
  }

  void open(const plugin::host& here) override { connect(*this, make_statement(), here); }
};

}  // namespace

void add_sql_insert(plugin::registry& registry) { registry.add<sql_insert>(); }

}  // namespace eddy::processors
