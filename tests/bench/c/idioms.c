/* idioms.c: repeats one of the operations in idioms/, and prints the nanoseconds that it takes. */
#include "../../server/common.h"
#include "idioms/idiom.h"

static const struct idiom *selected;

static void repeat_step(int worker_index, long operations) {
    for (long i = 0; i < operations; i++)
        selected->run_step(worker_index);
}

static double time_selected_idiom(long operations) {
    return run_workers(selected->thread_count, repeat_step, operations);
}

int main(int argc, char **argv) {
    const struct idiom *tables[] = {call_idioms, channel_idioms, process_idioms, sync_idioms};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const struct idiom *idiom = tables[i]; idiom->name; idiom++)
            if (select_or_list_case(argv[1], idiom->name, idiom->description))
                selected = idiom;
    if (!selected)
        return report_no_selection(argv[1]);

    double seconds = argc > 2 ? parse_real("SECONDS", argv[2], 0.001, 3600) : 0.12;
    if (!selected->is_set_up_before_first_thread)
        join_thread(start_thread(do_nothing, nullptr));
    if (selected->set_up)
        selected->set_up();
    print_cost(run_calibrated(time_selected_idiom, seconds));
}
