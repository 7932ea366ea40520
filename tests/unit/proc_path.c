#include "runtime/process/proc_path.h"

#include <criterion/criterion.h>
#include <string.h>

static void expect_thread(const char *path, int id, const char *rest) {
    struct thread_component component;
    cr_assert(proc_path_find_thread(path, &component), "%s", path);
    cr_assert_eq(component.id, id, "%s", path);
    cr_assert_str_eq(component.end, rest);
}

Test(proc_path, a_virtual_thread_is_found_in_each_form) {
    expect_thread("/proc/self/task/4194305/io", 4194305, "/io");
    expect_thread("/proc/12/task//4194305", 4194305, "");
    expect_thread("4194305/task/4194306", 4194305, "/task/4194306");
    expect_thread("../thread-self/stat", 0, "/stat");
}

Test(proc_path, other_components_are_left_to_the_kernel) {
    const char *const others[] = {"",
                                  "/proc/",
                                  "/proc/thread-selfish",
                                  "/proc/04194305/stat",
                                  "/proc/self/task/4194303",
                                  "/proc/268435456",
                                  "/proc/4299161601",
                                  "/proc/self/task/4194305x",
                                  "/proc/x4194305",
                                  "/proc/18446744073713745921"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        cr_assert_not(proc_path_find_thread(others[i], &(struct thread_component){}), "%s",
                      others[i]);
}

Test(proc_path, entries_are_classified_after_redundant_separators) {
    cr_assert_eq(proc_path_classify(""), ENTRY_DIRECTORY);
    cr_assert_eq(proc_path_classify("/././"), ENTRY_DIRECTORY);
    cr_assert_eq(proc_path_classify("//./stat"), ENTRY_STAT);
    cr_assert_eq(proc_path_classify("/status"), ENTRY_STATUS);
    cr_assert_eq(proc_path_classify("comm"), ENTRY_COMM);
    cr_assert_eq(proc_path_classify("/statm"), ENTRY_OTHER);
    cr_assert_eq(proc_path_classify("/attr/exec"), ENTRY_ATTRIBUTE);
    cr_assert_eq(proc_path_classify("/../12/stat"), ENTRY_OUTSIDE);
    cr_assert_eq(proc_path_classify("/task"), ENTRY_OUTSIDE);
}

static bool ends_with_task(const char *path) {
    return path_ends_with(path, strchr(path, 0), "task");
}

Test(proc_path, the_last_component_is_matched_whole) {
    cr_assert(ends_with_task("task") && ends_with_task("/proc/self/task//./"));
    cr_assert(!ends_with_task("subtask") && !ends_with_task("task/..") && !ends_with_task("ask"));
}

Test(proc_path, a_name_is_a_canonical_decimal_number) {
    cr_assert_eq(proc_parse_name("0"), 0);
    cr_assert_eq(proc_parse_name("2147483647"), 2147483647);
    const char *const others[] = {"", "01", "1/", "1x", "-1", "2147483648"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        cr_assert_eq(proc_parse_name(others[i]), -1, "%s", others[i]);
}
