/* json.h: builds, reads and sorts Jansson values. */
#pragma once

#include "preload/inspector/base/strings.h"

#include <jansson.h>

/* Sets fields of `object`. `format` is that of json_pack. */
void set_fields(json_t *object, const char *format, ...);

/* These return nullptr, zero or false if `object` or its `field` is missing. */
static inline const char *get_string(const json_t *object, const char *field) {
    return json_string_value(json_object_get(object, field));
}
static inline double get_number(const json_t *object, const char *field) {
    return json_number_value(json_object_get(object, field));
}
static inline json_int_t get_integer(const json_t *object, const char *field) {
    return json_integer_value(json_object_get(object, field));
}
static inline bool get_boolean(const json_t *object, const char *field) {
    return json_is_true(json_object_get(object, field));
}

/* A new array of the values of `object`, in descending order of their `field`. */
[[nodiscard]] json_t *sort_values_descending(json_t *object, const char *field);

/* `counts` maps names to integers. */
json_int_t sum_counts(json_t *counts);

/* Declares the index `item`_index. */
#define items_for_each(item, array) \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)); item##_index++)
