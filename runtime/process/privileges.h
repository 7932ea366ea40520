/*
 * privileges.h: once a bound thread has given up privileges, our carriers must not outlive the
 * last thread that has theirs. Each exit checks for that.
 */
#pragma once

void privileges_check_carriers(void);
bool privileges_need_check(void);
