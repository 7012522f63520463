/* A file or a pipe, read once from start to end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TSUM_HEAD_BYTES = 4096 };

typedef struct {
    const char *name;
    int fd;
    bool is_terminal;
    bool ended;
    int64_t origin;   /* where in the file the input starts */
    int64_t size;     /* or -1, if only reading will tell */
    int64_t position; /* the bytes handed out so far */
    size_t head_size;
    unsigned char head[TSUM_HEAD_BYTES]; /* the first bytes, which say what the format is */
} tsum_input;

/* "-" is standard input. The input becomes the subject of messages. Close it even if this fails. */
bool tsum_input_open(tsum_input *input, const char *path);
void tsum_input_close(tsum_input *input);

/* A ? in `magic` stands for any byte. */
bool tsum_input_starts_with(const tsum_input *input, const char *magic);

/* *got is less than `size` only at the end of the input. */
bool tsum_input_read(tsum_input *input, void *buffer, size_t size, size_t *got);

/* For an input of known size. A peek reads ahead without moving, from any thread, and prints no
 * message if it fails. A skip moves on by TSUM_HEAD_BYTES or more. */
bool tsum_input_peek(const tsum_input *input, int64_t ahead, void *buffer, size_t size);
bool tsum_input_skip(tsum_input *input, int64_t size);
