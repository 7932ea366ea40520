#include "preload/inspector/transport/target_list.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"

#include <dirent.h>
#include <unistd.h>

struct process_table {
    struct process {
        int pid, parent_pid;
        bool is_visited;
    } *processes;
    size_t count;
};

void target_list_add(struct target_list *list, struct target target) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->targets[i].pid == target.pid) {
            free(target.inactive_reason);
            return;
        }
    }
    list->targets = XRESIZEVEC(struct target, list->targets, list->count + 1);
    list->targets[list->count++] = target;
}

static struct process_table read_process_table(void) {
    struct process_table table = {};
    DIR *directory = opendir("/proc");
    if (!directory)
        exit_with_error("cannot read /proc: %m");
    for (struct dirent *entry; (entry = readdir(directory));) {
        int pid = (int)strtol(entry->d_name, nullptr, 10);
        if (pid <= 0 || pid == getpid())
            continue;
        table.processes = XRESIZEVEC(struct process, table.processes, table.count + 1);
        table.processes[table.count++] = (struct process){
            .pid = pid, .parent_pid = (int)procfs_read_status_field(pid, "PPid:\t", 10)};
    }
    closedir(directory);
    return table;
}

static void add_subtree(struct target_list *list, struct process_table table,
                        struct process *process, int depth) {
    struct target target;
    if (process->is_visited)
        return;
    process->is_visited = true;
    AUTO_FREE char *error = target_probe(process->pid, &target);
    if (!error) {
        target.parent_pid = process->parent_pid;
        target.depth = depth++;
        target_list_add(list, target);
    }
    for (size_t i = 0; i < table.count; i++)
        if (table.processes[i].parent_pid == process->pid)
            add_subtree(list, table, &table.processes[i], depth);
}

static bool has_process(struct process_table table, int pid) {
    for (size_t i = 0; i < table.count; i++)
        if (table.processes[i].pid == pid)
            return true;
    return false;
}

void target_list_add_tree(struct target_list *list, int root_pid) {
    struct process_table table = read_process_table();
    for (size_t i = 0; i < table.count; i++) {
        struct process *process = &table.processes[i];
        if (root_pid ? process->pid == root_pid : !has_process(table, process->parent_pid))
            add_subtree(list, table, process, 0);
    }
    free(table.processes);
}

int target_list_count_active(struct target_list list) {
    int active_count = 0;
    for (size_t i = 0; i < list.count; i++)
        active_count += list.targets[i].monitor_tid != 0;
    return active_count;
}

void target_list_free(struct target_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->targets[i].inactive_reason);
    free(list->targets);
    *list = (struct target_list){};
}
