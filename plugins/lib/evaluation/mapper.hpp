#pragma once

#include "bloblang/config.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::evaluation {

/// The base of processors that apply one mapping to each message, such as `mapping` and `mutation`.
struct mapper : plugin::processor {
  bloblang::mapping program;
  /// Whether `root` starts as the message's own document.
  bool in_place = false;

  plugin::body_use needs() const override { return plugin::reading_if(reads_body()); }
  plugin::processor_traits traits() const override {
    return {.per_message = true, .opens_on_demand = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override;

 private:
  bool reads_body() const { return in_place || program.reads_body(); }
};

}  // namespace eddy::evaluation
