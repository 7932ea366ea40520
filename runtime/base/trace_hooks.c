#include "runtime/base/trace_hooks.h"

struct trace_hooks trace_hooks;
