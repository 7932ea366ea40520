/*
 * document.h: every result is first a JSON document. Its text form is printed from that, so the
 * two cannot disagree.
 */
#pragma once

#include "preload/inspector/base/json.h"

constexpr int DOCUMENT_VERSION = 1;

/* Sets the fields that every document has. `inactive_reason` is nullptr if the runtime is active.
 */
[[nodiscard]] json_t *document_create(const char *kind, int pid, const char *inactive_reason);

/* A document about several processes. It takes ownership of the array `processes`. */
[[nodiscard]] json_t *document_create_collection(const char *kind, json_t *processes);

/* Prints one line of JSON. */
void document_print_json(FILE *out, const json_t *document);

/*
 * Appends `field`, an array of `count` items that is too large to build in memory. Each item is
 * created, printed and freed in turn.
 */
void document_stream_json(FILE *out, const json_t *document, const char *field, size_t count,
                          json_t *(*create_item)(const void *context, size_t index),
                          const void *context);

/* Prints the nonzero values of `counts` on one line, as in "futex 12, read 3". */
void print_counts(FILE *out, json_t *counts);
