/* mock_files.h: descriptors, files that hold a count of bytes, and edge-triggered epoll sets. */
#pragma once

struct file;

/* Gives a new file the lowest free number, as a call of the program's would. */
struct file *file_open(int *fd);

/* A byte arrives from outside. Reading it gives `byte`. */
void file_receive(struct file *file, char byte);

/* A file starts with no room for the program's writes. This is the peer taking one more byte. */
void file_add_room(struct file *file);
int file_count_written(const struct file *file);

/* What fstat reports for it. */
void file_set_mode(struct file *file, unsigned mode);

/* Makes a timer readable if it has asked to hear of that, as Linux does each time. */
void files_note_clock_set(void);

/* How many descriptors refer to the file. */
int file_references(const struct file *file);

/* What the runtime takes for the program's highest descriptor number. */
extern unsigned mock_frontier;

long mock_file_call(long number, const long arguments[6]);
