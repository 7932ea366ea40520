// The header of every behaviour program. A program checks one behaviour of Linux threads. It does
// not depend on vtshim, and must pass without it and with it. It exits with 0 when the behaviour
// holds, with 77 when it cannot run here, and with 1 otherwise. It never measures speed.
//
// Comment lines at the top of a source are directives for the build and the runner. Put an empty
// comment line before them, or clang-format may join them to the text above.
//   flags: FLAGS      more flags for the compiler
//   environment: N=V  a variable for the program's environment
//   prints: REGEX     vtshim must print a line that matches
//   may print: REGEX  vtshim may print lines that match; any other line from it is a failure
// A C source that mentions BUILD_LIBRARY is also built with that macro defined, as a shared library
// at the program's path plus ".so".
#pragma once
#include "support/blocked.h"
#include "support/check.h"
#include "support/clock.h"
#include "support/descriptors.h"
#include "support/idle_threads.h"
#include "support/processes.h"
#include "support/signals.h"
#include "support/thread_group.h"
#include <sys/prctl.h>
#include <sys/syscall.h>
