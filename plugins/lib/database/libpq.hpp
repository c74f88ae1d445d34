#pragma once

#include <libpq-fe.h>

namespace eddy::database {

/// Loads libpq if need be, and finds a function in it. Throws std::runtime_error on failure.
void* libpq_symbol(const char* name);

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared.
#define EDDY_LIBPQ(name) decltype(&::name) name = decltype(&::name)(libpq_symbol(#name))

struct libpq_functions {
  EDDY_LIBPQ(PQclear);
  EDDY_LIBPQ(PQconnectdbParams);
  EDDY_LIBPQ(PQconninfoFree);
  EDDY_LIBPQ(PQconninfoParse);
  EDDY_LIBPQ(PQconsumeInput);
  EDDY_LIBPQ(PQenterPipelineMode);
  EDDY_LIBPQ(PQerrorMessage);
  EDDY_LIBPQ(PQexitPipelineMode);
  EDDY_LIBPQ(PQfinish);
  EDDY_LIBPQ(PQflush);
  EDDY_LIBPQ(PQfname);
  EDDY_LIBPQ(PQftype);
  EDDY_LIBPQ(PQgetisnull);
  EDDY_LIBPQ(PQgetlength);
  EDDY_LIBPQ(PQgetResult);
  EDDY_LIBPQ(PQgetvalue);
  EDDY_LIBPQ(PQisBusy);
  EDDY_LIBPQ(PQnfields);
  EDDY_LIBPQ(PQnparams);
  EDDY_LIBPQ(PQntuples);
  EDDY_LIBPQ(PQparamtype);
  EDDY_LIBPQ(PQpipelineSync);
  EDDY_LIBPQ(PQresultErrorField);
  EDDY_LIBPQ(PQresultStatus);
  EDDY_LIBPQ(PQsendDescribePrepared);
  EDDY_LIBPQ(PQsendPrepare);
  EDDY_LIBPQ(PQsendQuery);
  EDDY_LIBPQ(PQsendQueryPrepared);
  EDDY_LIBPQ(PQsetnonblocking);
  EDDY_LIBPQ(PQsetNoticeReceiver);
  EDDY_LIBPQ(PQsetSingleRowMode);
  EDDY_LIBPQ(PQsocket);
  EDDY_LIBPQ(PQstatus);
  EDDY_LIBPQ(PQtransactionStatus);
};

#undef EDDY_LIBPQ

/// Loads libpq at the first call, which reading a PostgreSQL `dsn` makes. Linking it would bring
/// Kerberos, LDAP and GnuTLS into every eddy, and slow each start.
const libpq_functions& libpq();

}  // namespace eddy::database
