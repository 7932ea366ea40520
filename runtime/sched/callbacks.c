#include "runtime/sched/callbacks.h"

struct sched_callbacks sched_callbacks;
