#include "runtime/fallback/interrupted_call.h"

#include "runtime/fallback/resumption.h"
#include "runtime/fallback/transition.h"
#include "runtime/io/multiplex.h"
#include "runtime/io/transfer.h"

long fallback_finish_call(struct call *call, long result_so_far) {
    if (is_restart(result_so_far))
        transfer_prepare_to_forbid_restart(call);
    call->self->fallback.prepares_call = call->done || file_refs_hold_closed_file(call->self);
    long result = fallback_join(call->self, result_so_far);
    /* If the runtime is inactive there is no duplicate, and a handler may have freed `self`. */
    bool has_record = runtime_mode == MODE_FALLBACK;
    bool needs_duplicate = has_record && file_refs_hold_closed_file(call->self);
    if (!is_restart(result))
        result = result != result_so_far && call->done ? call->done : result;
    else if (call->done)
        result = call->row->handler(call); /* which moves the rest as for a bound thread */
    else if (needs_duplicate && multiplex_is_resumed(call))
        result = multiplex_finish_as_kernel_thread(call);
    else if (call->deadline && call->row->timeout)
        result = call_kernel_for_time_left(call);
    else
        result = needs_duplicate ? call_kernel_on_files(call) : CALL_PASS_THROUGH;
    if (has_record)
        store_release(&call->self->fallback.prepares_call, false);
    if (needs_duplicate)
        resumption_wait_for_blocked_calls();
    return result;
}
