/* inspector_launch.h: starts the inspector that writes reports, pin traces and recordings. */
#pragma once

/* Once the settings are read. Saves the directory and the stderr that they refer to. */
void inspector_save_environment(void);

/* The `open_more` of runtime_activate. It is always true: no failure here stops activation. */
bool inspector_launch_watcher(void);

/* The process will run on kernel threads. Writes a report that says why, if one is requested. */
void inspector_report_skipped_activation(const char *reason);
