/* text_file.h: reads the small text files of /proc and /sys. */
#pragma once

/* Calls `visit` with each line, without its newline. False if the file cannot be read. */
bool file_for_each_line(const char *path, void (*visit)(char *line, void *context), void *context);

/* The number after `key` on the first line that starts with it, or -1. */
long file_read_number(const char *path, const char *key);

/* The plain symbols. From glibc 2.38, <stdlib.h> selects __isoc23_strtol, which 2.34 lacks. */
long parse_long(const char *string, char **end, int base) __asm__("strtol");
unsigned long parse_unsigned_long(const char *string, char **end, int base) __asm__("strtoul");
