#include "preload/inspector/base/duration.h"

#include <stdckdint.h>
#include <stdio.h>

double get_elapsed_ms(nanos start, nanos end) {
    nanos elapsed;
    if (ckd_sub(&elapsed, end, start) || elapsed < 0)
        return 0;
    nanos microseconds = elapsed / MICROSECOND;
    return (double)microseconds / 1000;
}

struct duration_text format_duration(double ms) {
    static const struct {
        double ms;
        double limit; /* from this value on, the next unit is used */
        const char *name;
    } units[] = {
        {0.001, 999.5, "us"}, {1, 999.5, "ms"}, {1e3, 600, "s"}, {6e4, 600, "min"}, {36e5, 0, "h"}};
    size_t unit = ms ? 0 : 1;
    while (unit + 1 < ARRAY_LENGTH(units) && ms / units[unit].ms >= units[unit].limit)
        unit++;
    double value = ms / units[unit].ms;
    int precision = value && value < 10 ? 1 : 0;
    struct duration_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", precision, value, units[unit].name);
    return result;
}
