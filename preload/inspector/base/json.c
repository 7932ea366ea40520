#include "preload/inspector/base/json.h"

void set_fields(json_t *object, const char *format, ...) {
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    json_t *fields = json_vpack_ex(&error, 0, format, arguments);
    va_end(arguments);
    if (!fields)
        exit_with_error("internal error: %s", error.text);
    json_object_update_new(object, fields);
}

static int compare_fields_descending(const void *a, const void *b, void *field) {
    double first = get_number(*(json_t *const *)a, field);
    double second = get_number(*(json_t *const *)b, field);
    return (first < second) - (first > second);
}

json_t *sort_values_descending(json_t *object, const char *field) {
    json_t **values = XNEWVEC(json_t *, json_object_size(object));
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        values[count++] = value;
    qsort_r((void *)values, count, sizeof *values, compare_fields_descending, (void *)field);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(array, values[i]);
    free((void *)values);
    return array;
}

json_int_t sum_counts(json_t *counts) {
    json_int_t sum = 0;
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count)
        sum += json_integer_value(count);
    return sum;
}
