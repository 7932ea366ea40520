/*
 * snapshot_sender.h: starts a short-lived task for each request of an inspector.
 *
 * It is not the monitor, so an inspector that stops reading stalls nothing.
 */
#pragma once

#include "runtime/base/common.h"

/* On the monitor. Does nothing while too many senders run: the inspector will retry. */
void snapshot_sender_start(uint64_t request);
