/* proc_format.h: what a thread's comm, stat and status say, in the formats of proc(5). */
#pragma once

#include "runtime/base/text.h"
#include "runtime/io/descriptor.h"

/* A text is longer than the proxy task's by less than this. */
constexpr size_t THREAD_TEXT_GROWTH = 256;

/* Copies the proxy task's text, with the fields that are the thread's own replaced. */
void thread_text_write(struct text *text, enum descriptor_kind kind, struct thread *locked,
                       const char *original, size_t length);

/* The task id in the start of a stat or status text, or 0. */
int proc_parse_task_id(const char *text);

/* What /proc/thread-self links to for thread `id`. Returns its length. */
constexpr size_t THREAD_LINK_SIZE = 32;
size_t proc_format_thread_link(char link[THREAD_LINK_SIZE], int id);
