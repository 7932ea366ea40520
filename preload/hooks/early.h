/* early.h: records calls with lasting effects that come before activation, when nothing traps. */
#pragma once

/* After any call that has succeeded. */
void early_note_call(const long number_and_arguments[7]);
