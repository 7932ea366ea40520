#include "runtime/base/trace_point.h"

PER_ACTIVATION void (*event_recorder)(enum event event, int id, long detail);
PER_ACTIVATION unsigned recorded_events;
