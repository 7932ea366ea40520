#include "runtime/base/platform.h"

struct platform platform;

int process_id;
