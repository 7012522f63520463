/* A file, a pipe, or what is unpacked from one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TSUM_HEAD_BYTES = 4096 };

/* Where the bytes come from, if not straight from a file. `pull` gives none only at the end. */
typedef struct {
    void *state;
    bool (*pull)(void *state, void *buffer, size_t size, size_t *got);
    void (*close)(void *state);
} tsum_stream;

typedef struct {
    const char *name;
    int fd; /* or -1, for a stream */
    tsum_stream stream;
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
bool tsum_input_open_stream(tsum_input *input, const char *name, int64_t size, tsum_stream stream);
void tsum_input_close(tsum_input *input);

/* A ? in `magic` stands for any byte. */
bool tsum_input_starts_with(const tsum_input *input, const char *magic);

/* *got is less than `size` only at the end of the input. */
bool tsum_input_read(tsum_input *input, void *buffer, size_t size, size_t *got);

/* Refuses an input that ends too soon. */
bool tsum_input_read_header(tsum_input *input, void *buffer, size_t size);

static inline bool tsum_input_is_seekable(const tsum_input *input) {
    return input->fd >= 0 && input->size >= 0;
}

/* Copies an input that is not seekable, and is still unread, to a temporary file. */
bool tsum_input_make_seekable(tsum_input *input);

/* An input that is not seekable only moves forward, and stops at its end. */
bool tsum_input_seek(tsum_input *input, int64_t position);

/* For a seekable input. Reads ahead without moving, from any thread, and prints no message. */
bool tsum_input_peek(const tsum_input *input, int64_t ahead, void *buffer, size_t size);
