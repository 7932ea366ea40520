/* compatibility.h: the cases in which vtshim cannot be right, and skips activation. */
#pragma once

/* Set once the program has called dlmopen. */
extern bool program_uses_namespaces;

/* A reason for the user, or nullptr if there is none. */
const char *find_unsupported_condition(void);
