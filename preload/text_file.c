#include "preload/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool file_for_each_line(const char *path, void (*visit)(char *line, void *context), void *context) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *line = nullptr;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        line[strcspn(line, "\n")] = 0;
        visit(line, context);
    }
    bool whole = feof(file);
    free(line);
    fclose(file);
    return whole;
}

struct search {
    const char *key;
    long number;
};

static void match_key(char *line, void *context) {
    struct search *search = context;
    char *after_key = line + strlen(search->key);
    char *end;
    if (search->number >= 0 || strncmp(line, search->key, strlen(search->key)) != 0)
        return;
    long number = parse_long(after_key, &end, 10);
    if (end != after_key)
        search->number = number;
}

long file_read_number(const char *path, const char *key) {
    struct search search = {key, -1};
    file_for_each_line(path, match_key, &search);
    return search.number;
}
