#pragma once

// The whole API. Those who write a driver add <millrace/driver.hpp>.

#include <millrace/app.hpp>
#include <millrace/batch.hpp>
#include <millrace/broker.hpp>
#include <millrace/codec.hpp>
#include <millrace/console.hpp>
#include <millrace/context.hpp>
#include <millrace/deduplicate.hpp>
#include <millrace/delivery.hpp>
#include <millrace/error.hpp>
#include <millrace/events.hpp>
#include <millrace/exec.hpp>
#include <millrace/handle.hpp>
#include <millrace/hooks.hpp>
#include <millrace/json.hpp>
#include <millrace/log.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>
#include <millrace/outcome.hpp>
#include <millrace/sweep.hpp>
#include <millrace/test.hpp>
#include <millrace/text.hpp>
#include <millrace/time.hpp>
#include <millrace/worker.hpp>
